// Tunes a fat tree's routes for shift patterns, in which host i sends to host i + k, as collective operations do.
//
// Fat-tree routing avoids collisions in those patterns only if the tree is whole and the hosts are numbered along the
// leaves. For other trees, this counts the flows on each link in every shift, and then makes two kinds of move while
// they gain bandwidth: hosts of one leaf swap their routes, and single switches take another next hop.
#pragma once

#include <span>
#include <stop_token>

#include "routing/engines/up_down.hpp"

namespace weft {

// `hosts` gives the numbering. Only next hops that `up_down` allows are chosen, so the routes stay free of credit
// loops. A fabric that is too large is left as it is. True if the tables changed.
bool tune_for_shifts(const SwitchGraph& graph, const UpDown& up_down, std::span<const Destination> hosts, Lfts& tables,
                     const std::stop_token& stop);

}  // namespace weft
