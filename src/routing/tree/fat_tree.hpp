#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/tree/levels.hpp"

namespace weft {

// Balanced routes for all hosts of a fabric with these levels. It works on any fabric, but is good only on trees.
Routes route_tree(const SwitchGraph& graph, const TreeLevels& levels);

// The engine ftree: the same, under the operator's lists of roots, compute nodes and I/O nodes.
Result<Routes, Refusal> route_fat_tree(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
