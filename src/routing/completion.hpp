// The last step of most engines. An engine need only route the pairs that it is good at, and this adds safe routes for
// the rest, and the spanning trees for multicast (the backbones).
#pragma once

#include <span>
#include <stop_token>

#include "base/result.hpp"
#include "routing/routes.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Finishes a routing on one VL: adds a route without a credit loop wherever a switch has none, makes the backbones span
// the fabric, and sets `turns`. An entry counts as missing if its route ends short. All others are kept, unless a
// switch has no safe turn left: the switches on its way are then made to follow the first backbone.
//
// Existing backbones are kept as far as they are safe. If there are none, one is grown from each of `roots`, or from a
// switch chosen here. It refuses if the given routes hold a credit loop, or leave room for no backbone.
Result<Done, Refusal> complete_routes(const SwitchGraph& graph, Routes& routes, std::span<const SwitchId> roots = {},
                                      const std::stop_token& stop = {});

}  // namespace weft
