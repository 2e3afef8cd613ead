// The engines that give each LID the least used of the shortest ways, switch by switch.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// Any shortest path. The result may hold a credit loop.
Result<Routes, Refusal> route_min_hop(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the roots.
Result<Routes, Refusal> route_up_down(const Topology& topology, const RoutingOptions& options);
// Up/down, ranked by the distance from the hosts.
Result<Routes, Refusal> route_down_up(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
