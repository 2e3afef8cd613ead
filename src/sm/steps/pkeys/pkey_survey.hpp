// Without a partitions file, finds out which P_Keys the fabric has, so that they can be kept.
#pragma once

#include <vector>

#include "sm/state/subnet.hpp"
#include "sm/steps/pkeys/kept_partitions.hpp"

namespace weft::sm {

// Reads the P_Keys of those of these end ports that `kept` does not know yet, and of the switch ports in front of them.
// A port that cannot be read stays unknown, and is not written.
Task<> survey_pkeys(Subnet& subnet, KeptPartitions& kept, const std::vector<PortRef>& ports);

// Warns that the fabric is partitioned, and what becomes of ports whose keys cannot be found.
void report_kept_partitions(const Subnet& subnet, const KeptPartitions& kept);

}  // namespace weft::sm
