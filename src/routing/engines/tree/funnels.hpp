// The balancing at the heart of fat-tree routing.
//
// Each host gets a "funnel": one path from a top switch down to it, chosen by climbing from its leaf over the least
// used links. Every switch that can climb to that path forwards toward it, so all traffic to the host merges there.
// Switches that damage has cut off from the funnel take the least loaded detour.
#pragma once

#include <span>
#include <stop_token>

#include "routing/engines/tree/levels.hpp"
#include "routing/engines/up_down.hpp"

namespace weft {

// The hosts of one switch, in the order in which they are routed.
using HostGroup = std::vector<Destination>;

// Groups hosts by switch. Each group is followed by the one that a shift pattern (host i sends to host i + k) reaches
// next. In a rail-optimised fabric, that is the next leaf of the same rail.
std::vector<HostGroup> group_by_switch(const SwitchGraph& graph, std::span<const Destination> hosts);

// LFTs with a funnel for each host, balanced for traffic from `senders`. Earlier groups choose first, and every host
// must be in a group. An entry stays empty where up/down order allows no route.
Lfts route_by_funnels(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                      std::span<const HostGroup> groups, const HostCounts& senders, const std::stop_token& stop);

}  // namespace weft
