#include "sm/steps/dirty_ports.hpp"

#include <algorithm>

namespace weft::sm {

std::vector<PortRef> dirty_end_ports(const FabricState& fabric) {
    const Topology& topology = fabric.topology;
    std::vector<PortRef> ports;
    for (const NodeId node : fabric.dirty.ids())
        for (const Port& port : topology[node].ports)
            if (port.end_port && topology[port.end_port].present && topology[port.end_port].lid != Lid{})
                ports.push_back(topology[port.end_port].at);
    const auto own = std::ranges::find(ports, fabric.own);
    if (own != ports.end()) std::iter_swap(ports.begin(), own);
    return ports;
}

std::vector<PortRef> dirty_linked_ports(const FabricState& fabric) {
    const Topology& topology = fabric.topology;
    std::vector<PortRef> ports;
    for (const NodeId node : fabric.dirty.ids()) {
        const SwitchId id = topology[node].switch_id;
        if (id && topology[id].present && topology[id].enhanced_port0) ports.push_back({node, management_port});
        for (const PortNum number : topology[node].external_ports()) {
            const Port& port = topology[node].ports[number];
            if (!port.peer || port.held_out) continue;
            ports.push_back({node, number});
            if (!fabric.dirty.contains(port.peer.node)) ports.push_back(port.peer);
        }
    }
    // Neighbours in the list then belong to different devices, which can all work at once.
    std::ranges::stable_sort(ports, {}, [&](PortRef port) {
        return topology[port.node].is_switch() ? port.port : topology[port].peer.port;
    });
    return ports;
}

}  // namespace weft::sm
