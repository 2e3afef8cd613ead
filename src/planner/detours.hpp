// Tables found on the switches do not say why they are as they are. This tells those that still go round a fault which
// is over from those that have good reason to differ from a fresh routing.
#pragma once

#include "routing/routes.hpp"

namespace weft {

enum class Detours : std::uint8_t {
    none,
    stale,       // they leave a cable unused that a fresh routing would gain from
    half_undone  // or as far undone as they could be without loss
};

Detours find_detours(const Topology& topology, ForwardingTables found, const Routes& fresh);

}  // namespace weft
