#pragma once

#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "routing/forwarding_table.hpp"
#include "routing/lanes.hpp"

namespace weft {

// For each switch, the port toward its parent; `no_port` at a root (one for each connected piece) or an absent switch.
using SpanningTree = Indexed<SwitchId, PortNum>;

// What an engine makes of a Topology. Every destination's LIDs have an entry on every switch that can reach it, and no
// other LID has any.
struct Routes {
    ForwardingTables tables;
    Shared<Lanes> lanes;
    // At least one. Multicast may use any of these, all at once and in both directions, without closing a credit loop.
    std::vector<SpanningTree> backbones;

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
