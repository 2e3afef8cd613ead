#include "fabric/connectivity.hpp"

#include <algorithm>

namespace weft {

Connectivity::Connectivity(const Topology& topology, const CableFilter& is_left_out) {
    for (const SwitchId id : topology.switches()) parents_.add(id);
    for (const SwitchId id : topology.switches())
        for (const PortNum port : topology.node_of(id).external_ports()) {
            const SwitchPort far = topology.far_switch({id, port});
            const PortRef end = topology.port_of({id, port});
            if (far && end < topology[end].peer && !is_left_out(end)) add_cable(id, far.id);
        }
}

bool Connectivity::add_cable(SwitchId a, SwitchId b) {
    a = root_of(a);
    b = root_of(b);
    parents_[a] = b;
    return a != b;
}

SwitchId Connectivity::root_of(SwitchId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
}

std::optional<std::pair<SwitchId, SwitchId>> parted_by(const Topology& topology, const std::vector<PortRef>& cables,
                                                       const CableFilter& is_unusable, NodeId ignored) {
    Connectivity rest(topology, [&](PortRef end) {
        const auto names_it = [&](PortRef cable) { return cable == end || cable == topology[end].peer; };
        return is_unusable(end) || std::ranges::any_of(cables, names_it);
    });
    SwitchId first;
    for (const PortRef end : cables)
        for (const NodeId node : {end.node, topology[end].peer.node}) {
            if (node == ignored) continue;
            if (!first) first = topology[node].switch_id;
            if (!rest.joins(first, topology[node].switch_id)) return std::pair(first, topology[node].switch_id);
        }
    return std::nullopt;
}

}  // namespace weft
