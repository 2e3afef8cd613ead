#include "sa/ports.hpp"

#include <algorithm>

#include "config/partitions/tenants.hpp"

namespace weft::sa {

Pkeys pkeys_of(const Snapshot& snapshot, EndPortId id) {
    static constexpr Pkey least = default_pkey.limited();
    const PortRecord& record = snapshot[id];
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

bool belongs_to(Pkeys table, Pkey partition) { return can_talk(table, std::array{partition.full()}); }

bool can_talk(Pkeys a, Pkeys b) {
    return std::ranges::find_first_of(a, b, [](Pkey x, Pkey y) { return x.talks_to(y); }) != a.end();
}

bool may_stay_in(const Snapshot& snapshot, EndPortId port, Pkey partition) {
    return snapshot[port].pkeys.empty() ? is_entitled(snapshot, port, partition)
                                        : belongs_to(pkeys_of(snapshot, port), partition);
}

bool is_entitled(const Snapshot& snapshot, EndPortId port, Pkey partition) {
    const auto identity = PortIdentity::of(*snapshot.topology, port, snapshot.own_port);
    const Config& config = *snapshot.config;
    const Entitlement by_file = partitions_of(config).entitlement(identity, false);
    return belongs_to(with_tenant_keys(by_file, tenants_of(config), identity.guid).keys, partition);
}

}  // namespace weft::sa
