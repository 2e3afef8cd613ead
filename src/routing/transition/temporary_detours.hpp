// Temporary detours, for a transition that is stuck.
//
// It can happen that no LFT entry can take its wanted port, because each such move closes a credit loop with turns that
// only the present tables have. Routes can then first leave those turns by a third path, which is safe beside both sets
// of tables.
#pragma once

#include "routing/fabric_turns.hpp"

namespace weft {

// The tables `present` with such detours, on one VL. The two graphs hold the turns of the present and the wanted
// tables, and neither may have a cycle.
Lfts with_temporary_detours(const Topology& topology, const Lfts& present, FabricTurns present_turns,
                            FabricTurns wanted_turns);

}  // namespace weft
