#pragma once

#include <span>

#include "routing/up_down.hpp"

namespace weft {

// Improves routes for the patterns in which host i of `hosts` sends to host i + k, by playing all of them out and
// moving what collides. It chooses only among the order's ways. A fabric too large for that is left as it is.
// True if it changed the tables.
bool tune_for_shifts(const SwitchGraph& graph, const UpDown& up_down, std::span<const Destination> hosts,
                     ForwardingTables& tables);

}  // namespace weft
