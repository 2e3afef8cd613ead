#include "sa/registry.hpp"

#include <algorithm>

namespace weft::sa {
namespace {

// The same port in another Snapshot, if it is in service there. Indices last only as long as a term.
EndPortId counterpart(const Snapshot& from, EndPortId id, const Snapshot& to) {
    const Topology& topology = *to.topology;
    const Guid guid = (*from.topology)[id].guid;
    if (id.value() < topology.end_ports().size() && topology[id].guid == guid && in_service(topology, id)) return id;
    return port_with(topology, guid);
}

}  // namespace

void Registry::follow(std::shared_ptr<const Snapshot> snapshot) {
    const auto before = std::exchange(context_.snapshot, std::move(snapshot));
    const Snapshot& now = *context_.snapshot;
    context_.atlas = std::make_shared<Atlas>(context_.snapshot, context_.atlas.get());
    if (before)
        compare_ports(*before);
    else
        restore();
    if (!before || before->config != now.config) groups.follow_config();
    if (before && before->term == now.term) return;
    if (before) {
        aliases.restate();
        groups.restate();
    }
    context_.demand(DemandsComplete{now.term});
}

void Registry::restore() {
    if (context_.store == nullptr) return;
    store::Registrations saved = context_.store->take_registrations();
    std::ranges::stable_sort(saved, {}, &store::Registration::index);
    const auto restore_one = [this]<class Kind>(const Kind& one) {
        if constexpr (std::is_same_v<Kind, store::Alias>)
            return aliases.restore(one);
        else if constexpr (std::is_same_v<Kind, store::Service>)
            return services.restore(one);
        else if constexpr (std::is_same_v<Kind, store::Subscription>)
            return subscriptions.restore(one);
        else
            return groups.restore(one);
    };
    for (const store::Registration& registration : saved)
        if (!std::visit(restore_one, registration)) context_.drop(registration);
    subscriptions.fall_silent();
}

void Registry::compare_ports(const Snapshot& before) {
    const Snapshot& now = *context_.snapshot;
    for (const EndPortId old : before.topology->end_ports()) {
        if (!in_service(*before.topology, old)) continue;
        const EndPort& port = (*before.topology)[old];
        if (const EndPortId id = counterpart(before, old, now)) {
            const bool same_record = before.records[port.at.node].shares_with(now.records[(*now.topology)[id].at.node]);
            if (!same_record && before[old].pkeys != now[id].pkeys) review(port.guid);
        } else {
            subscriptions.forget(port.guid);
            aliases.forget(port.guid, pkeys_of(before, old));
            review(port.guid);
            context_.announce(wire::TrapNumber::gid_down, context_.gid_of(port.guid), pkeys_of(before, old));
        }
    }
    if (before.topology == now.topology) return;
    for (const EndPortId id : now.topology->end_ports())
        if (in_service(*now.topology, id) && !counterpart(now, id, before))
            context_.announce(wire::TrapNumber::gid_up, context_.gid_of((*now.topology)[id].guid), pkeys_of(now, id));
}

void Registry::review(Guid port) {
    groups.review(port);
    services.review(port);
}

store::Registrations Registry::all() const {
    store::Registrations found;
    aliases.save_to(found);
    groups.save_to(found);
    services.save_to(found);
    subscriptions.save_to(found);
    return found;
}

}  // namespace weft::sa
