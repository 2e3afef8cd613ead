// Orders name switches and ports by GUID, and a Topology by index. These go from one to the other.
#pragma once

#include "fabric/topology.hpp"
#include "store/drains.hpp"

namespace weft {

// None unless that switch is on the fabric.
inline NodeId present_switch(const Topology& topology, Guid guid) {
    const NodeId node = topology.find_node(guid);
    return node && topology[node].is_switch() && topology[topology[node].switch_id].present ? node : NodeId{};
}

// None unless the topology knows of such a port. Its node may be absent.
inline PortRef find_port(const Topology& topology, GuidPort place) {
    const NodeId node = topology.find_node(place.node);
    return node && topology[node].ports.has(place.port) ? PortRef{node, place.port} : PortRef{};
}

inline GuidPort guid_port_of(const Topology& topology, PortRef port) {
    return port ? GuidPort{topology[port.node].guid, port.port} : GuidPort{};
}

// For messages, as Topology::name().
inline std::string place_name(const Topology& topology, GuidPort place) {
    const PortRef port = find_port(topology, place);
    if (place.port == management_port) return port ? topology.name(port.node) : to_string(place.node);
    return port ? topology.name(port) : fmt::format("{} port {}", place.node, place.port);
}

}  // namespace weft
