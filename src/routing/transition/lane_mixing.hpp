#pragma once

#include <optional>

#include "routing/fabric_turns.hpp"

namespace weft {

// Whether the wanted lanes stay free of cycles when any packet may take installed hops first and wanted ones after, as
// it does while entries are written from the destination outward.
bool lanes_bear_mixing(const Topology& topology, const FabricTurns& cabling, const ForwardingTables& installed,
                       const Routes& wanted);

// The installed tables, with as many of the wanted entries as may be written so. Nothing if they hold a cycle.
std::optional<ForwardingTables> next_tables_on_lanes(const Topology& topology, const FabricTurns& cabling,
                                                     const ForwardingTables& installed, const Routes& wanted);

}  // namespace weft
