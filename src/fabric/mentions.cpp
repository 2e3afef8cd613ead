#include "fabric/mentions.hpp"

#include <absl/container/flat_hash_set.h>

namespace weft {

Mention mention_of(const Topology& topology, NodeId node) { return {topology[node].guid, topology[node].description}; }

Mention mention_of(const Topology& topology, EndPortId port) {
    const Node& node = topology.node_of(port);
    return {node.guid, node.description, node.is_switch() ? Guid{} : topology[port].guid};
}

Mentions mentions_at(const Topology& topology, PortRef port) {
    if (!port) return {};
    if (!topology[port.node].ports.has(port.port)) return {mention_of(topology, port.node)};
    const auto end_at = [&](PortRef end) {
        const EndPortId id = topology[end].end_port;
        return id ? mention_of(topology, id) : mention_of(topology, end.node);
    };
    Mentions about{end_at(port)};
    if (const PortRef peer = topology[port].peer; peer && peer.node != port.node)
        about.push_back(end_at(peer));
    else if (const EndPortId last = topology[port].delivers_to; last && topology[last].at.node != port.node)
        about.push_back(mention_of(topology, last));
    return about;
}

Mentions mentions_at(const Topology& topology, std::span<const PortRef> ports) {
    Mentions about;
    absl::flat_hash_set<Guid> seen;
    for (const PortRef port : ports)
        for (Mention& each : mentions_at(topology, port))
            if (seen.insert(each.node).second) about.push_back(std::move(each));
    return about;
}

}  // namespace weft
