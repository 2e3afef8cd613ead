#include "sa/context.hpp"
#include "config/partitions.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft::sa {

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
    return belongs_to(partitions_of(*snapshot.config).entitlement(identity, false).keys, partition);
}

EndPortId Context::port_named(Guid guid) const {
    if (const EndPortId id = port_with(topology(), guid)) return id;
    const auto alias = alias_owners.find(guid);
    return alias == alias_owners.end() ? EndPortId{} : port_with(topology(), alias->second);
}

std::shared_ptr<const Context::AliasList> Context::alias_list() {
    if (!listed_aliases) {
        AliasList list(alias_owners.begin(), alias_owners.end());
        std::ranges::sort(list);
        listed_aliases = std::make_shared<const AliasList>(std::move(list));
    }
    return listed_aliases;
}

wire::Status Context::over_quota(EndPortId port, unsigned quota, std::string_view thing, std::string_view setting) {
    warn(topology()[port].guid.value(),
         {"W2001", fmt::format("{} has {}, and is refused more.", topology().name(port), counted(quota, thing)),
          fmt::format("Look for a runaway program on that host, or raise {}.", setting)});
    return wire::sa_status::no_resources;
}

}  // namespace weft::sa
