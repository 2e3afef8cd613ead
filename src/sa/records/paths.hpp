// PathRecords and MultiPathRecords. Each path is worked out when it is asked for, so there is no table of pairs.
#pragma once

#include "sa/query/query.hpp"
#include "sa/registrations/groups.hpp"

namespace weft::sa {

// Get and GetTable of PathRecords.
wire::Status find_paths(SaState& state, const Groups& groups, Query& query);

// GetMulti of a MultiPathRecord.
wire::Status find_multiple_paths(const SaState& state, Query& query);

}  // namespace weft::sa
