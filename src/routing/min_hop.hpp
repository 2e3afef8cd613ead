// The engines that give each LID the least used of the shortest ways, switch by switch.
#pragma once

#include <functional>

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/up_down.hpp"

namespace weft {

using WayFinder = std::function<void(SwitchId target, Ways&)>;

// On a tree, shortest paths between switches close loops that the hosts' paths do not. So this keeps to the tree's
// order wherever that lengthens no path between hosts, and may leave holes. Null if the fabric is no tree. Both
// arguments must outlive it.
WayFinder shortest_ways_in_a_tree(const SwitchGraph& graph, const HopWeights& weights);
WayFinder shortest_ways(const SwitchGraph& graph, const HopWeights& weights);

// Any shortest path. The result may hold a credit loop.
Result<Routes, Refusal> route_min_hop(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the roots.
Result<Routes, Refusal> route_up_down(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the hosts.
Result<Routes, Refusal> route_down_up(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
