#pragma once

#include "routing/lanes.hpp"

namespace weft {

// The SL asked for, or under a routing on several lanes the one at which that path closes no credit loop.
inline Sl routed_level(const Topology& topology, const Lanes& lanes, EndPortId from, EndPortId to, Sl asked) {
    if (!lanes.prescribes_levels()) return asked;
    const Sl routed = lanes.level(topology[from].attachment.id, topology[to].attachment.id);
    return Sl{routed.value() | (asked.value() & lanes.free_level_bits)};
}

}  // namespace weft
