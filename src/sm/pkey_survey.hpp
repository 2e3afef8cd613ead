#pragma once

#include <vector>

#include "sm/context.hpp"

namespace weft {

// Without a partitions file, reads the P_Keys of those of these end ports that the term has not met, and of the switch
// ports in front of them, into FabricState::kept_partitions. It says so if the fabric turns out to be partitioned.
// A port that cannot be read stays unknown, and neither table may be written until it is known.
Task<> survey_pkeys(Context& context, const std::vector<PortRef>& ports);

}  // namespace weft
