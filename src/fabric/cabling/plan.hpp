// A cabling plan: the cables that a fabric should have. It may be older than the hardware, so it names its nodes in
// the planner's words, and check_cabling() works out which devices those are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fabric/topology.hpp"

namespace weft {

using PlannedNodeId = Index<struct PlannedNodeTag>;

struct PlannedNode {
    std::string name;               // as the plan has it, for messages
    std::string description;        // the name without any GUID that was added to it
    Guid guid;                      // of the node or one of its ports; 0 if the plan has none
    std::optional<bool> is_switch;  // a spreadsheet does not say
};

struct PlannedPort {
    PlannedNodeId node;
    PortNum port;

    bool operator==(const PlannedPort&) const = default;

    template <class State>
    friend State AbslHashValue(State state, const PlannedPort& at) {
        return State::combine(std::move(state), at.node, at.port);
    }
};

struct PlannedRate {
    std::uint32_t megabits = 0;  // 0 accepts any rate
    std::string text;            // "4xNDR" or "400 Gb/s"
};

struct PlannedCable {
    PlannedPort from, to;
    PlannedRate rate;
    std::size_t line = 0;  // of a spreadsheet's row; otherwise 0
};

// Each node has a cable. A port has only one, unless a spreadsheet repeats it with a node spelt in another way.
struct CablingPlan {
    std::string file;
    Indexed<PlannedNodeId, PlannedNode> nodes;
    std::vector<PlannedCable> cables;
};

// Whether the port has a cable that someone could plug in. That to a switch's aggregation node is inside its chassis.
bool has_outside_cable(const Topology& topology, PortRef at);

// The plan that the fabric meets as it is. Cables are in the order of their switches' descriptions.
CablingPlan plan_of(const Topology& topology, std::string file = {});

}  // namespace weft
