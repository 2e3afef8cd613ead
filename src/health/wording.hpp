// How findings name the ports, cables and hosts of a topology, so that all kinds do it alike.
#pragma once

#include "fabric/hosts.hpp"
#include "health/finding.hpp"

namespace weft::health {

inline GuidPort place_of(const Topology& topology, PortRef end) { return {topology[end.node].guid, end.port}; }
// None if the topology lacks the node or the port.
PortRef port_at(const Topology& topology, GuidPort place);
// With no_port, the whole node.
Affected affected(const Topology& topology, PortRef at);
// A host's name, or for one without, its adapter's GUID.
std::string subject_of(const Topology& topology, const Host& host);

// The end by which a cable goes: the switch's, or between two of a kind the one with the lesser GUID.
PortRef first_end(const Topology& topology, PortRef either_end);
// "The cable from leaf07 port 12 to gpu01 mlx5_0 port 1 ", and then `clause`. It affects both ends, and their hosts.
Finding cable_finding(const Kind& kind, const Topology& topology, const Hosts& hosts, PortRef either_end,
                      std::string_view clause);

// "a, b, c and 9 more"
std::string some_of(const std::vector<std::string>& names);

}  // namespace weft::health
