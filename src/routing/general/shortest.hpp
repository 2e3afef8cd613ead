// The engines that keep to shortest paths, and add lanes or nothing against deadlock.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// These two may return a credit loop, for the verifier to show.
Result<Routes, Refusal> route_sssp(const Topology& topology, const RoutingOptions& options);
Result<Routes, Refusal> route_dor(const Topology& topology, const RoutingOptions& options);

Result<Routes, Refusal> route_dfsssp(const Topology& topology, const RoutingOptions& options);
Result<Routes, Refusal> route_lash(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
