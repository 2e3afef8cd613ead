#pragma once

#include <span>

#include "routing/tree/levels.hpp"
#include "routing/up_down.hpp"

namespace weft {

// The hosts of one switch, in the order in which they are routed.
using HostGroup = std::vector<Destination>;

// Groups hosts by switch. A group is followed by the one that a shift pattern reaches next: in a rail-optimised
// fabric that is the next leaf of the same rail.
std::vector<HostGroup> group_by_switch(const SwitchGraph& graph, std::span<const Destination> hosts);

// Tables in which all traffic to one host comes down one path, and neighbouring hosts have different paths. They are
// balanced for `senders`, earlier groups being served first. Every host must be in a group.
// Where the order allows no route there is a hole.
ForwardingTables route_by_funnels(const SwitchGraph& graph, const TreeLevels& levels, const UpDown& up_down,
                                  std::span<const HostGroup> groups, const HostCounts& senders);

}  // namespace weft
