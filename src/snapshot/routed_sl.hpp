#pragma once

#include "routing/vl_assignment.hpp"

namespace weft {

// The SL asked for, or under a routing on several VLs the one at which that path closes no credit loop.
inline Sl routed_sl(const Topology& topology, const VlAssignment& vls, EndPortId from, EndPortId to, Sl asked) {
    if (!vls.prescribes_sls()) return asked;
    const Sl routed = vls.sl_between(topology[from].attachment.id, topology[to].attachment.id);
    return Sl{routed.value() | (asked.value() & vls.free_sl_bits)};
}

}  // namespace weft
