// If the partitions file gives a partition no P_Key, the manager chooses one, and its choice depends on the edits that
// it has seen. A manager that takes over with another history must not give a running partition a new key, so it looks
// at which key the members hold.
#pragma once

#include <vector>

#include "config/partitions/chosen_keys.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

// Returns the keys in use, if any differs from this manager's choice. It reads nothing if the file gives every key.
Task<ChosenKeys> find_chosen_keys(Subnet& subnet, const std::vector<PortRef>& ports);

}  // namespace weft::sm
