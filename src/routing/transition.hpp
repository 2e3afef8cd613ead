#pragma once

#include <algorithm>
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
    bool blanks = false;  // it empties entries that are in the way, and their packets are lost
};

// The safe way from one set of tables to another. Each wave must be acknowledged whole before the next begins.
// Whatever still differs after the last may be written in any order.
using Transition = std::vector<Wave>;

// If it does not, the wanted backbones are safe from its first moment, so multicast need not wait for its end.
inline bool blanks(const Transition& transition) { return std::ranges::any_of(transition, &Wave::blanks); }
inline bool waits(const Transition& transition) { return std::ranges::any_of(transition, &Wave::then_drain); }

// No moment on the way has a forwarding loop or a credit loop that the installed tables did not have. Entries are
// blanked only where no order is safe. With `wanted.turns` set, the work follows the number of entries that differ.
Transition plan_transition(const Topology& topology, const ForwardingTables& installed, const Routes& wanted);

// If not, the installed routes are a part of the wanted ones, and so is every mix of the two.
bool replaces_a_hop(const Topology& topology, const ForwardingTables& installed, const ForwardingTables& wanted);

// As much of the way to `wanted` as loses no packet.
struct Approach {
    Transition waves;  // every write is in one
    Routes reached;    // `wanted`, with the entries of `from` that could not move
    bool arrived = false;
};
// Nothing moves unless `from` is safe with the lanes and backbones of `wanted`. The wanted tables need not be.
Approach approach(const Topology& topology, const ForwardingTables& from, const Routes& wanted);

// The writes that are left after `waves`, as one more.
Wave last_wave(const Topology& topology, ForwardingTables installed, const Transition& waves,
               const ForwardingTables& wanted);

}  // namespace weft
