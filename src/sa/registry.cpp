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

// Whether it can be talked to. A switch's own port is as soon as it has a LID.
bool is_up(const Snapshot& snapshot, EndPortId id) {
    const Topology& topology = *snapshot.topology;
    if (!in_service(topology, id)) return false;
    const PortRef at = topology[id].at, peer = topology[at].peer;
    const auto is_active = [&](PortRef port) { return snapshot[port].info.state == wire::PortState::active; };
    if (peer) return is_active(at) && is_active(peer);
    const SwitchId owner = topology[at.node].switch_id;
    return is_active(at) || (owner && !topology[owner].enhanced_port0);
}

bool may_have_lost_keys(const Snapshot& before, EndPortId old, const Snapshot& now, EndPortId id) {
    if (before.config != now.config && now[id].pkeys.empty()) return true;
    const bool same_record =
        before.records[(*before.topology)[old].at.node].shares_with(now.records[(*now.topology)[id].at.node]);
    return !same_record && (before[old].pkeys.empty() || !std::ranges::equal(pkeys_of(before, old), pkeys_of(now, id)));
}

}  // namespace

void Registry::follow(std::shared_ptr<const Snapshot> snapshot) {
    const auto before = std::exchange(context_.snapshot, std::move(snapshot));
    const Snapshot& now = *context_.snapshot;
    context_.atlas = std::make_shared<Atlas>(context_.snapshot, context_.atlas.get());
    if (before && before->term != now.term) absentees_.set_aside(all(), *now.topology);
    if (before)
        compare_ports(*before);
    else
        restore();
    grace_times_.follow(before.get(), now);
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
    absentees_.set_aside(saved, context_.topology());
    for (const store::Registration& registration : saved)
        if (!restore(registration)) context_.drop(registration);
    subscriptions.fall_silent();
}

bool Registry::restore(const store::Registration& registration) {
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
    return std::visit(restore_one, registration);
}

void Registry::compare_ports(const Snapshot& before) {
    const Snapshot& now = *context_.snapshot;
    for (const EndPortId old : before.topology->end_ports()) {
        if (!in_service(*before.topology, old)) continue;
        const EndPort& port = (*before.topology)[old];
        if (const EndPortId id = counterpart(before, old, now)) {
            if (may_have_lost_keys(before, old, now, id)) review(port.guid);
        } else {
            subscriptions.forget(port.guid);
            aliases.forget(port.guid, pkeys_of(before, old));
            review(port.guid);
            context_.announce(wire::TrapNumber::gid_down, context_.gid_of(port.guid), pkeys_of(before, old));
        }
    }
    greet_ports(before);
}

// Trap 64 waits until the port is Active: srp_daemon looks for targets at once, and only once.
void Registry::greet_ports(const Snapshot& before) {
    const Snapshot& now = *context_.snapshot;
    bool has_restored = false;
    for (const EndPortId id : now.topology->end_ports()) {
        if (!in_service(*now.topology, id)) continue;
        const EndPort& port = (*now.topology)[id];
        const EndPortId old = counterpart(now, id, before);
        // Another host must not go on speaking under this port's GUID, which it took while the port was unknown.
        if (const Guid impostor = old ? Guid{} : aliases.withdraw(port.guid)) review(impostor);
        // One that is found Active was only silent.
        if (const auto held = old ? store::Registrations{} : absentees_.take(port.guid);
            !held.empty() && is_up(now, id)) {
            for (const store::Registration& registration : held) restore(registration);
            has_restored = true;
        }
        if (is_up(now, id) && !is_up(before, old))
            context_.announce(wire::TrapNumber::gid_up, context_.gid_of(port.guid), pkeys_of(now, id));
    }
    if (has_restored) groups.follow_config();
}

void Registry::lapse(Guid port, Instant asked) {
    groups.lapse(port, asked);
    services.lapse(port, asked);
    subscriptions.lapse(port, asked);
}

void Registry::stand_down() {
    subscriptions.fall_silent();
    grace_times_.cancel();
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
