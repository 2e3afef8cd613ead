// Routing for any topology, by a search among the turns that close no credit loop.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// What `auto` does with a fabric that is not a tree. Any fabric comes out complete and free of credit loops: on one
// lane, or with `qos` on several if they carry more.
Routes route_general(const SwitchGraph& graph, const RoutingOptions& options);

// The search alone, on as many lanes as it is given. It never declines.
Result<Routes, Refusal> route_nue(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
