#include "fabric/cabling/plan.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {

bool has_outside_cable(const Topology& topology, PortRef at) {
    const PortRef peer = topology[at].peer;
    return peer && !topology[at.node].is_aggregation_node() && !topology[peer.node].is_aggregation_node();
}

CablingPlan plan_of(const Topology& topology, std::string file) {
    std::vector<NodeId> nodes;
    for (const NodeId id : topology.nodes()) nodes.push_back(id);
    std::ranges::sort(nodes, [&](NodeId a, NodeId b) {
        const Node &one = topology[a], &other = topology[b];
        if (one.is_switch() != other.is_switch()) return one.is_switch();
        return one.description == other.description ? one.guid < other.guid
                                                    : natural_less(one.description, other.description);
    });

    CablingPlan plan{std::move(file)};
    Indexed<NodeId, PlannedNodeId> planned(nodes.size());
    const auto planned_port = [&](PortRef at) {
        const Node& node = topology[at.node];
        if (!planned[at.node])
            planned[at.node] = plan.nodes.add({topology.name(at.node), node.description, node.guid, node.is_switch()});
        return PlannedPort{planned[at.node], at.port};
    };
    Indexed<NodeId, bool> is_listed(nodes.size());
    for (const NodeId id : nodes) {
        for (const PortNum number : topology[id].external_ports()) {
            const PortRef at{id, number};
            const Port& port = topology[at];
            if (!has_outside_cable(topology, at) || is_listed[port.peer.node] ||
                (port.peer.node == id && port.peer < at))
                continue;
            plan.cables.push_back(
                {planned_port(at), planned_port(port.peer), {port.link.rate.megabits(), to_string(port.link.rate)}});
        }
        is_listed[id] = true;
    }
    return plan;
}

}  // namespace weft
