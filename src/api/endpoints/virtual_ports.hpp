// Virtual ports, as the endpoints show them under their hosts.
#pragma once

#include "api/endpoints/json.hpp"
#include "snapshot/virtual_ports.hpp"

namespace weft::api {

// By its GUID or its own LID, and never by its description, which a tenant writes. Null if the text names none.
// Only questions may go by this: an order that names a virtual port must not be carried out on its whole host.
const VirtualPort* virtual_port_named(const Snapshot& snapshot, std::string_view text);

Json virtual_port_json(const Snapshot& snapshot, const VirtualPort& port);
// Those of one port of the snapshot's topology, which may be "nowhere".
std::span<const VirtualPort> virtual_ports_at(const Snapshot& snapshot, PortRef port);
Json virtual_ports_json(const Snapshot& snapshot, PortRef port);

}  // namespace weft::api
