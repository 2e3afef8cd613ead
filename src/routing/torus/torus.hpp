#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// torus-2QoS: dimension order on the grid that RoutingOptions::torus describes. SLs depend on coordinates alone, so no
// fault that it can route round changes one.
Result<Routes, Refusal> route_torus(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
