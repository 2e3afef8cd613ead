// Tells whether a reload has changed anything that routes depend on. If it has not, no route need move.
#pragma once

#include "routing/options.hpp"

namespace weft {

// Whether each engine that may run reads the same from both. Files are compared by what they say, not by their name or
// layout.
bool route_the_same(const RoutingOptions& a, const RoutingOptions& b);

}  // namespace weft
