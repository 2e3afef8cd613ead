// The result of every routing engine, and all that the verifier and the subnet manager need to know of a routing.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "routing/lft.hpp"
#include "routing/vl_assignment.hpp"

namespace weft {

class FabricTurns;  // routing/fabric_turns.hpp

// A tree over the switches, as each switch's port toward its parent. It is `no_port` at an absent switch and at a root.
// A fabric that has split has one root in each connected piece.
using SpanningTree = Indexed<SwitchId, PortNum>;

// What an engine makes of a Topology. Each LID of each end port has an entry in the LFT of every switch that can reach
// it, and no other LID has any.
struct Routes {
    Lfts tables;
    Shared<VlAssignment> vls;
    // The spanning trees that are set aside for multicast; at least one. Groups may use any of them, all at once and in
    // both directions, without closing a credit loop with each other or with the unicast routes.
    std::vector<SpanningTree> backbones;
    // A cache, or null: a graph without a cycle that holds at least the turns of the tables and backbones. It spares
    // the next repair and the transition from reading every LFT. Whoever edits those must update or reset it.
    std::shared_ptr<const FabricTurns> turns;

    std::string engine;  // "auto"
    std::string method;  // for people: "fat tree of 3 levels"
    Diagnostics warnings;
    // Only from tree engines: the order of hosts in which shift patterns (host i sends to host i + k) do not collide.
    // An absent host's place holds "none".
    std::vector<EndPortId> host_order;
};

// Why an engine declines a fabric, as a clause: "the switches do not form a torus".
struct Refusal {
    std::string reason;
};

}  // namespace weft
