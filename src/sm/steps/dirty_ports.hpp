// The ports that a pass works on: those of the nodes that may differ from what is wanted.
#pragma once

#include <vector>

#include "sm/state/fabric_state.hpp"

namespace weft::sm {

// Those that have LIDs, the manager's own first.
std::vector<PortRef> dirty_end_ports(const FabricState& fabric);
// Both ends of each cable that may carry traffic, and enhanced ports 0.
std::vector<PortRef> dirty_linked_ports(const FabricState& fabric);

struct DirtyPorts {
    std::vector<PortRef> end_ports, linked_ports;
};

}  // namespace weft::sm
