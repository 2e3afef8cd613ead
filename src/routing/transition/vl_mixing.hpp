// Whether old and new LFT entries can be in the fabric together, for a routing on several VLs.
//
// While entries are written from the destination outward, a packet may take installed hops first and wanted hops after.
// All such mixed paths are followed, on the VLs of the wanted routing, and their turns must form no cycle.
#pragma once

#include <optional>

#include "routing/fabric_turns.hpp"

namespace weft {

// Whether all entries may be written in one go, from the destination outward.
bool is_mix_safe_on_vls(const Topology& topology, const FabricTurns& cabling, const Lfts& installed,
                        const Routes& wanted);

// The installed tables, with as many of the wanted entries as may be written in one go. Nothing if the installed tables
// hold a credit loop themselves.
std::optional<Lfts> next_tables_on_vls(const Topology& topology, const FabricTurns& cabling, const Lfts& installed,
                                       const Routes& wanted);

}  // namespace weft
