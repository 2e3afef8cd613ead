// Finds out whether the LFTs on the switches still avoid a fault that is over.
//
// If a cable returns while no manager runs, nobody moves its routes back, and the tables do not say why they avoid it.
// This tells such tables from those that have good reason to differ from a fresh routing, such as another manager's.
#pragma once

#include "routing/routes.hpp"

namespace weft {

enum class Detours : std::uint8_t {
    none,
    stale,       // they leave a cable unused that a fresh routing would gain from
    half_undone  // a manager had begun to move routes back, and stopped part way
};

// `share` is the bandwidth of the tables found, as a share of the fresh routing's.
Detours find_detours(const Topology& topology, Lfts found, const Routes& fresh, double share);

}  // namespace weft
