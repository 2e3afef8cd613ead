#pragma once

#include <cstdint>
#include <vector>

#include "routing/routes.hpp"

namespace weft {

struct BlockWrite {
    SwitchId at;
    std::uint16_t index = 0;
    ForwardingTable::Block ports;
};

// Writes that may land in any order, or only in part, without a forwarding loop or a credit loop.
struct Wave {
    std::vector<BlockWrite> writes;
    // Packets that took routes which this wave removes must have left the fabric before the next write.
    bool then_drain = false;
};

// The safe way from one set of tables to another. Each wave must be acknowledged whole before the next begins.
// Whatever still differs after the last may be written in any order.
using Transition = std::vector<Wave>;

// No moment on the way has a forwarding loop or a credit loop that the installed tables did not have. Entries are
// blanked only where no order is safe. With `wanted.turns` set, the work follows the number of entries that differ.
Transition plan_transition(const Topology& topology, const ForwardingTables& installed, const Routes& wanted);

}  // namespace weft
