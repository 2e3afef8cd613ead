#pragma once

#include "routing/options.hpp"

namespace weft {

// Whether every engine that may run finds the same in both: files count by what they say, not by their name or layout.
bool route_the_same(const RoutingOptions& a, const RoutingOptions& b);

}  // namespace weft
