// Makes the LFT entries of virtual ports' own LIDs move together with those of their physical ports.
#pragma once

#include <vector>

#include "routing/transition/transition.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

// The transition as it must be sent. Each copy changes in the same wave as its model, so whatever mixture a wave leaves
// for the copy, it could have left for the model. A wave in front brings the stale copies into line.
Transition add_virtual_routes(Subnet& subnet, const Transition& transition);

// The blocks that differ between two tables, copies included, in order.
std::vector<std::size_t> blocks_to_write(const VirtualRoutes& routes, const Lft& installed, const Lft& wanted);

}  // namespace weft::sm
