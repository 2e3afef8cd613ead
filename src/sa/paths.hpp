#pragma once

#include "sa/groups.hpp"
#include "sa/query.hpp"

namespace weft::sa {

// Get and GetTable of PathRecords. Each is worked out when it is asked for, so there is no table of pairs.
wire::Status find_paths(Context& context, const Groups& groups, Query& query);

// GetMulti of a MultiPathRecord.
wire::Status find_multiple_paths(const Context& context, Query& query);

}  // namespace weft::sa
