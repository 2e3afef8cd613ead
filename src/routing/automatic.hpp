#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// The engine auto, which never refuses.
Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
