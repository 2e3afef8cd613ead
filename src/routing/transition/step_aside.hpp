// Where no entry can take its wanted port, because every such move closes a cycle with turns that the wanted tables do
// not have, routes may first leave those turns by a third way that suits both sets of tables.
#pragma once

#include "routing/fabric_turns.hpp"

namespace weft {

// `present` with such detours, on one lane. The turns are those of each set of tables, and hold no cycle.
ForwardingTables step_aside(const Topology& topology, const ForwardingTables& present, FabricTurns present_turns,
                            FabricTurns wanted_turns);

}  // namespace weft
