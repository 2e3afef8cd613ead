// Routing for fat trees: the engine `ftree`, and what `auto` does with a tree.
//
// Routes climb and then descend, which closes no credit loop. All traffic to one host comes down one path, and
// neighbouring hosts get different paths. On a whole, non-blocking tree, no two flows then share a link when each host
// i sends to host i + k. Such "shift" patterns are what collective operations are made of.
#pragma once

#include "base/result.hpp"
#include "routing/engines/tree/levels.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// For `auto`: balanced routes for all hosts, tuned for shifts in the order of the hosts' names. It works on any fabric,
// but is good only on trees.
Routes route_tree(const SwitchGraph& graph, const TreeLevels& levels, const std::stop_token& stop = {});

// The engine `ftree`. It obeys the operator's lists of roots, compute nodes and I/O nodes. Its routes suit shifts in
// the order of the leaves, which it reports as `host_order`.
Result<Routes, Refusal> route_fat_tree(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
