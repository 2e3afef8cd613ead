// Checks that each backbone, a tree that a routing sets aside for multicast, spans the fabric, and lists the turns that
// multicast may take on it. Those count toward credit loops just as the turns of unicast routes do.
#pragma once

#include <span>
#include <vector>

#include "base/result.hpp"
#include "verify/verifier.hpp"
#include "verify/wiring.hpp"

namespace weft {

// A switch at which the backbone fails to be a spanning tree of that switch's connected piece; none if there is no such
// switch.
SwitchId find_break(const Wiring& wiring, const SpanningTree& backbone);
// Appends the turns that multicast may take on a whole backbone at one switch.
void add_backbone_turns(const Wiring& wiring, const SpanningTree& backbone, SwitchId at, Sl sl,
                        std::vector<Turn>& turns);

// The turns that multicast may take on the backbones, or else a switch at which one is no spanning tree of its piece.
Result<std::vector<Turn>, SwitchId> backbone_turns(const Wiring& wiring, std::span<const SpanningTree> backbones,
                                                   Sl sl);

}  // namespace weft
