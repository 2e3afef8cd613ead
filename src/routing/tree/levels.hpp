// Finding the levels of a fat tree in its cabling alone, however worn or irregular it is.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

// By switch: the hosts that the routing is balanced for.
using HostCounts = Indexed<SwitchId, unsigned>;

HostCounts all_hosts(const SwitchGraph& graph);

struct TreeLevels {
    // Greater toward the top. Switches that only hang on the tree, such as nearly empty leaves, are below zero.
    Indexed<SwitchId, int> heights;
    int count = 0;
    // For each piece, the leaf below the most switches. Routes that must descend and climb again turn above it.
    std::vector<SwitchId> pivots;
    // Why the fabric is no tree, as a clause; empty if it is one.
    std::string objection;
};

TreeLevels find_levels(const SwitchGraph& graph, const HostCounts& hosts);
// Pieces without a root are ranked from their first switch.
TreeLevels levels_below(const SwitchGraph& graph, const HostCounts& hosts, std::vector<SwitchId> roots);

// An order for UpDown. It is the tree's own, but for the pivot and all above it, which stand upside down on top. That
// forbids no path between leaves, and joins the top switches to each other.
std::vector<SwitchId> tree_order(const SwitchGraph& graph, const TreeLevels& levels);

}  // namespace weft
