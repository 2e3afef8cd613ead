#pragma once

#include <span>

#include "base/result.hpp"
#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Finishes a routing on one lane: adds a safe route wherever a switch has none, makes the backbones whole, and sets
// `turns`. Entries that lead to a hole or off the graph count as holes. Others are kept, unless a switch is so hemmed
// in that it must follow the first backbone.
//
// Backbones that are there already are kept as far as they are safe; otherwise one is grown from each of `roots`, or
// from a switch of its own choice. It refuses if the given routes hold a credit loop, or leave room for no backbone.
Result<Done, Refusal> complete_routes(const SwitchGraph& graph, Routes& routes, std::span<const SwitchId> roots = {});

}  // namespace weft
