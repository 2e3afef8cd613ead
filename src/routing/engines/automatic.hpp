// The default engine, `auto`. It looks at the cabling, and routes a fat tree as a tree and anything else by the general
// search.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"

namespace weft {

// It never declines.
Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& options);

}  // namespace weft
