// Finds the levels of a fat tree from its cabling alone, even if it is damaged or irregular.
//
// The leaves are the switches that are well filled with hosts, and every other switch is ranked by its distance from
// them. The fabric counts as a tree if few cables join two leaves, and most pairs of leaves meet at a switch above
// both.
#pragma once

#include <string>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

// By switch: the hosts that the routing is balanced for.
using HostCounts = Indexed<SwitchId, unsigned>;

struct TreeLevels {
    // 0 at the leaves, and greater toward the top. Switches that carry no traffic between leaves, such as nearly empty
    // leaves, are below zero.
    Indexed<SwitchId, int> heights;
    int count = 0;
    // For each connected piece, the leaf that lies below the most switches. Top switches can reach each other only by
    // descending and climbing again. Such turns close no credit loop if they are all made at this leaf or above it.
    std::vector<SwitchId> pivots;
    // Why the fabric is no tree, as a clause; empty if it is one.
    std::string objection;
};

TreeLevels find_levels(const SwitchGraph& graph, const HostCounts& hosts);
// Levels by the distance from top switches that the operator has listed. A connected piece without one is ranked from
// its first switch.
TreeLevels levels_below(const SwitchGraph& graph, const HostCounts& hosts, std::vector<SwitchId> roots);

// In the order of SwitchGraph::switches().
std::vector<SwitchId> top_switches(const SwitchGraph& graph, const TreeLevels& levels);

// The order of switches for up/down routing, highest first. It follows the levels, except that the pivot and all
// switches above it come first, in reverse. That forbids no path between leaves, and lets the top switches reach each
// other by "climbing" toward the pivot.
std::vector<SwitchId> tree_order(const SwitchGraph& graph, const TreeLevels& levels);

}  // namespace weft
