#pragma once

#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Makes routes whole and safe for a fabric that has changed, without changing any SL, since running connections keep
// theirs. Routes that still work stay, unless the mended backbone leaves no room for them. SL n must use lane n.
// It takes a pass over every table.
void mend_within_lanes(const SwitchGraph& graph, Routes& routes);

}  // namespace weft
