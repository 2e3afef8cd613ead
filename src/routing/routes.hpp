#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "routing/forwarding_table.hpp"
#include "routing/lanes.hpp"

namespace weft {

class FabricTurns;  // routing/fabric_turns.hpp

// For each switch, the port toward its parent; `no_port` at a root (one for each connected piece) or an absent switch.
using SpanningTree = Indexed<SwitchId, PortNum>;

// What an engine makes of a Topology. Every destination's LIDs have an entry on every switch that can reach it, and no
// other LID has any.
struct Routes {
    ForwardingTables tables;
    Shared<Lanes> lanes;
    // At least one. Multicast may use any of these, all at once and in both directions, without closing a credit loop.
    std::vector<SpanningTree> backbones;
    // If set: free of cycles, and holding at least the turns of the tables and backbones. It spares the next repair and
    // the transition a pass over every table. Whoever edits those must update or reset it.
    std::shared_ptr<const FabricTurns> turns;

    std::string engine;  // "auto"
    std::string method;  // for people: "fat tree of 3 levels"
    Diagnostics warnings;
    // From tree engines: hosts in the order in which shift patterns do not collide, with "none" for empty places.
    std::vector<EndPortId> host_order;
};

// Why an engine declines a fabric, as a clause: "the switches do not form a torus".
struct Refusal {
    std::string reason;
};

}  // namespace weft
