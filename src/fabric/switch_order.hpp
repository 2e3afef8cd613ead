// An order of the switches that does not depend on how they were discovered, so that the same fabric always gets the
// same LIDs and routes.
#pragma once

#include <algorithm>
#include <vector>

#include "base/text.hpp"
#include "fabric/topology.hpp"

namespace weft {

// By description, and then by GUID. Absent switches are included.
inline std::vector<SwitchId> switches_by_name(const Topology& topology) {
    std::vector<SwitchId> order;
    for (const SwitchId id : topology.switches()) order.push_back(id);
    std::ranges::sort(order, [&](SwitchId a, SwitchId b) {
        const Node& first = topology.node_of(a);
        const Node& second = topology.node_of(b);
        if (first.description == second.description) return first.guid < second.guid;
        return natural_less(first.description, second.description);
    });
    return order;
}

}  // namespace weft
