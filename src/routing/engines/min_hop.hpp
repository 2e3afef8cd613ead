// The engines `minhop`, `updn` and `dnup`. Each switch gives each LID the least loaded of its equally short next hops,
// with no regard to the load farther on. The engines differ only in which paths they allow.
#pragma once

#include "base/result.hpp"
#include "routing/engines/next_hops.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// Shortest paths for a fat tree. There, shortest paths between top switches would close credit loops that the paths
// between hosts do not. So this keeps to up/down order unless that lengthens a path between hosts, and may leave some
// switches without a route. Null if the fabric is no tree. Both arguments must outlive the result.
NextHopFinder shortest_next_hops_in_a_tree(const SwitchGraph& graph, const HopWeights& weights);
NextHopFinder shortest_next_hops(const SwitchGraph& graph, const HopWeights& weights);

// Any shortest path. The result may hold a credit loop.
Result<Routes, Refusal> route_min_hop(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the roots.
Result<Routes, Refusal> route_up_down(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the hosts.
Result<Routes, Refusal> route_down_up(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
