// Without a partitions file, finds out which P_Keys the fabric has, so that they can be kept.
#pragma once

#include <vector>

#include "sm/state/subnet.hpp"
#include "sm/steps/pkeys/kept_partitions.hpp"

namespace weft::sm {

// Reads the P_Keys of those of these end ports that `kept` does not know yet, and of the switch ports in front of them.
// It warns if the fabric turns out to be partitioned. A port that cannot be read stays unknown, and is not written.
Task<> survey_pkeys(Subnet& subnet, KeptPartitions& kept, const std::vector<PortRef>& ports, bool is_first);

}  // namespace weft::sm
