// The engine `torus-2QoS`: dimension-order routing on the torus or mesh that RoutingOptions::torus describes.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// A path's SL depends only on the coordinates of its ends, so routing round a fault never changes one.
Result<Routes, Refusal> route_torus(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
