// Plans the order in which LFT blocks are written, to get safely from one routing to another.
//
// Switches cannot all change at once, and a mix of two safe routings can hold a forwarding loop or a credit loop. So
// the writes are grouped into waves. Within a wave any mix is safe, and a wave starts only when the one before is
// acknowledged. Where old and new routes conflict even so, there is a wait between waves, for the old packets to leave
// the fabric. As a last resort an entry is blanked: it drops its packets until the new route is safe.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "routing/routes.hpp"

namespace weft {

struct BlockWrite {
    SwitchId at;
    std::uint16_t index = 0;
    Lft::Block ports;
};

// Writes that may land in any order, or only in part, without a forwarding loop or a credit loop.
struct Wave {
    std::vector<BlockWrite> writes;
    // Wait one packet lifetime after this wave, so that packets on the routes which it removed have left the fabric.
    bool then_wait = false;
    bool blanks = false;  // it empties entries that conflict, whose packets are then lost
};

// The safe way from one set of tables to another. Each wave must be acknowledged whole before the next begins.
// Whatever still differs after the last may be written in any order.
using Transition = std::vector<Wave>;

// Whether any wave blanks entries. If none does, the wanted backbones are safe from the first moment, so multicast need
// not wait for the end.
inline bool blanks(const Transition& transition) { return std::ranges::any_of(transition, &Wave::blanks); }
inline bool waits(const Transition& transition) { return std::ranges::any_of(transition, &Wave::then_wait); }
inline std::size_t count_waits(const Transition& waves) { return std::ranges::count_if(waves, &Wave::then_wait); }

// No moment of the transition has a forwarding loop or a credit loop that the installed tables did not have. Entries
// are blanked only where no order is safe. If `wanted.turns` is set, the work is in proportion to the entries that
// differ.
Transition plan_transition(const Topology& topology, const Lfts& installed, const Routes& wanted);

// Whether some installed entry that leads to another switch is to change. If none is, the installed routes are a part
// of the wanted ones, and so is every mix of the two.
bool replaces_a_hop(const Topology& topology, const Lfts& installed, const Lfts& wanted);

// As much of a transition to `wanted` as can be made without losing a packet.
struct Approach {
    Transition waves;  // these hold every write; none is left for afterwards
    Routes reached;    // `wanted`, with the entries of `from` that could not move
    bool arrived = false;
};
// Nothing moves unless `from` is safe with the VLs and backbones of `wanted`. The wanted tables themselves need not be
// safe with them.
Approach approach(const Topology& topology, const Lfts& from, const Routes& wanted);

// The writes that are still needed after `waves`, as one more wave.
Wave last_wave(const Topology& topology, Lfts installed, const Transition& waves, const Lfts& wanted);

}  // namespace weft
