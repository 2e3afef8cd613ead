#include "sa/ports.hpp"

#include <algorithm>

#include "config/partitions/tenants.hpp"

namespace weft::sa {
namespace {

AnyPort if_in_service(const Snapshot& snapshot, const VirtualPort* port) {
    return port != nullptr && in_service(*snapshot.topology, *port) ? AnyPort(*port) : AnyPort();
}

}  // namespace

std::string name_of(const Topology& topology, AnyPort port) {
    if (!port.is_virtual()) return topology.name(port.physical);
    return fmt::format("virtual port {} ({}) of {}", port.virtual_port->index, port.virtual_port->guid(),
                       topology.name(port.physical));
}

PortIdentity identity_of(const Snapshot& snapshot, AnyPort port) {
    return port.is_virtual() ? PortIdentity::of_virtual(port.virtual_port->guid())
                             : PortIdentity::of(*snapshot.topology, port.physical, snapshot.own_port);
}

Pkeys table_of(const Snapshot& snapshot, AnyPort port) {
    return port.is_virtual() ? port.virtual_port->pkeys : snapshot[port.physical].pkeys;
}

Pkeys pkeys_of(const Snapshot& snapshot, AnyPort port) {
    if (port.is_virtual()) return port.virtual_port->granted_pkeys;
    static constexpr Pkey least = default_pkey.limited();
    const PortRecord& record = snapshot[port.physical];
    const std::vector<Pkey>& table = record.granted_pkeys ? *record.granted_pkeys : record.pkeys;
    return table.empty() ? Pkeys(&least, 1) : Pkeys(table);
}

EndPortId port_at(const Topology& topology, Lid lid) {
    const EndPortId id = topology.owner_of(lid);
    return in_service(topology, id) ? id : EndPortId{};
}

EndPortId port_with(const Topology& topology, Guid own_guid) {
    const EndPortId id = topology.find_end_port(own_guid);
    return in_service(topology, id) ? id : EndPortId{};
}

AnyPort any_port_at(const Snapshot& snapshot, Lid lid) {
    if (const EndPortId id = port_at(*snapshot.topology, lid)) return id;
    return if_in_service(snapshot, virtual_ports_of(snapshot).with_own_lid(lid));
}

AnyPort any_port_with(const Snapshot& snapshot, Guid own_guid) {
    if (const EndPortId id = port_with(*snapshot.topology, own_guid)) return id;
    return if_in_service(snapshot, virtual_ports_of(snapshot).find(own_guid));
}

bool answers_to(const Topology& topology, AnyPort port, Lid lid) {
    if (!port.is_virtual()) return topology.owner_of(lid) == port.physical;
    // One that shares its owner's LID shares all that the LMC gives.
    const Lid used = port.virtual_port->lid;
    return used == lid || (used == topology[port.physical].lid && topology.owner_of(lid) == port.physical);
}

bool belongs_to(Pkeys table, Pkey partition) { return can_talk(table, std::array{partition.full()}); }

bool can_talk(Pkeys a, Pkeys b) {
    return std::ranges::find_first_of(a, b, [](Pkey x, Pkey y) { return x.talks_to(y); }) != a.end();
}

bool may_stay_in(const Snapshot& snapshot, AnyPort port, Pkey partition) {
    return table_of(snapshot, port).empty() ? is_entitled(snapshot, port, partition)
                                            : belongs_to(pkeys_of(snapshot, port), partition);
}

bool is_entitled(const Snapshot& snapshot, AnyPort port, Pkey partition) {
    const PortIdentity identity = identity_of(snapshot, port);
    const Config& config = *snapshot.config;
    const Entitlement by_file = partitions_of(config).entitlement(identity, false);
    return belongs_to(with_tenant_keys(by_file, tenants_of(config), identity.guid).keys, partition);
}

bool differ_only_in_virtual_ports(const Snapshot& one, const Snapshot& other) {
    if (one.virtual_ports == other.virtual_ports || one.term != other.term || one.topology != other.topology ||
        one.config != other.config || one.routes != other.routes || one.is_provisional != other.is_provisional)
        return false;
    for (const NodeId id : one.topology->nodes())
        if (!one.records[id].shares_with(other.records[id])) return false;
    return true;
}

}  // namespace weft::sa
