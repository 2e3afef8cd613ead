#include "sa/registrations/absent_ports.hpp"

#include <map>

#include "sa/ports.hpp"

namespace weft::sa {

void AbsentPorts::set_aside(const store::Registrations& all, const Topology& topology) {
    absl::flat_hash_map<Guid, Guid> alias_owners;
    std::map<Gid, store::Group> groups;
    const auto add = [&](Guid name, const store::Registration& registration) {
        const Guid port = alias_owners.contains(name) ? alias_owners.at(name) : name;
        if (!port_with(topology, port)) by_port_[port].push_back(registration);
    };
    for (const store::Registration& each : all) {
        if (const auto* alias = std::get_if<store::Alias>(&each)) {
            alias_owners[alias->alias] = alias->port;
            add(alias->port, each);
        } else if (const auto* group = std::get_if<store::Group>(&each)) {
            groups[group->record.mgid] = *group;
        } else if (const auto* service = std::get_if<store::Service>(&each)) {
            add(service->owner ? service->owner : service->record.gid.guid, each);
        } else if (const auto* subscription = std::get_if<store::Subscription>(&each)) {
            add(subscription->port, each);
        } else if (const auto& member = std::get<store::Membership>(each); groups.contains(member.mgid)) {
            add(member.member, groups.at(member.mgid));
            add(member.member, each);
        }
    }
}

store::Registrations AbsentPorts::take(Guid port) {
    auto found = by_port_.extract(port);
    return found ? std::move(found.mapped()) : store::Registrations{};
}

}  // namespace weft::sa
