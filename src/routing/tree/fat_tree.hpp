#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/tree/levels.hpp"

namespace weft {

// Balanced routes for all hosts of a fabric with these levels. It works on any fabric, but is good only on trees.
Routes route_tree(const SwitchGraph& graph, const TreeLevels& levels);

// The engine ftree. It obeys the operator's lists of roots, compute nodes and I/O nodes, and keeps to the order of the
// leaves, which `host_order` gives, where route_tree() adapts to the order of the hosts' names.
Result<Routes, Refusal> route_fat_tree(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
