#include "snapshot/lost_cables.hpp"

namespace weft {

LostCables still_lost(LostCables lost, const Topology& before, const Topology& now) {
    for (const NodeId node : before.nodes()) {
        // Copies share the nodes that did not change.
        if (&before[node] == &now[node]) continue;
        for (const PortNum number : before[node].external_ports()) {
            const PortRef end{node, number};
            if (before[end].peer && end < before[end].peer && !now[end].peer)
                lost.push_back({end, before[end].peer, before[end].link});
        }
    }
    std::erase_if(lost, [&](const LostCable& cable) { return now[cable.one_end].peer || now[cable.other_end].peer; });
    return lost;
}

}  // namespace weft
