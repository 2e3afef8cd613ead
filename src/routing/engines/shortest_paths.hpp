// The engines that keep to shortest paths on any topology.
//
// sssp    routes one LID at a time, along the whole paths that earlier LIDs have loaded least.
// dor     always leaves by the lowest port, which is dimension order on a mesh that is cabled alike everywhere.
// dfsssp  takes the paths of sssp, and spreads them over VLs until no VL holds a credit loop.
// lash    does the same with one path for each pair of switches.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// These two do nothing against deadlock. They may return a credit loop, which the verifier then shows.
Result<Routes, Refusal> route_sssp(const Topology& topology, const RoutingOptions& options);
Result<Routes, Refusal> route_dor(const Topology& topology, const RoutingOptions& options);

// These two decline if they need more VLs than they may use.
Result<Routes, Refusal> route_dfsssp(const Topology& topology, const RoutingOptions& options);
Result<Routes, Refusal> route_lash(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
