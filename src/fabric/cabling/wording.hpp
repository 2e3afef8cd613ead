// Puts the differences that check_cabling() finds into words, for someone who stands at the rack.
#pragma once

#include "fabric/cabling/check.hpp"

namespace weft {

// `why` may be empty.
CablingDifference missing_cable(NamedCable planned, std::string_view why);
// Each cable is `from` the node. `behind` names the nodes that are gone with it.
CablingDifference missing_node(std::vector<NamedCable> planned, const std::vector<std::string>& behind);
// Each cable `found` has the same `to` as the one `planned` at its index, unless both of its plugs are moved. The port
// of the first move is in use by an unexpected cable if `is_blocked`.
CablingDifference miswired_cables(std::vector<NamedCable> planned, std::vector<NamedCable> found,
                                  std::vector<PlugMove> moves, bool is_blocked);
// One cable, or all that are `from` a node which is not in the plan.
CablingDifference unexpected_cables(std::vector<NamedCable> found);
CablingDifference slow_cable(NamedCable planned, NamedCable found);
CablingNote faster_cable(const NamedCable& planned, const NamedCable& found);

}  // namespace weft
