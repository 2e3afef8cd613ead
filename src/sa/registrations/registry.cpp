#include "sa/registrations/registry.hpp"

#include <algorithm>
#include <map>

namespace weft::sa {
namespace {

// The same port in another snapshot, if it is in service there. Its index differs if that is of another term.
EndPortId same_port_in(const Snapshot& from, EndPortId id, const Snapshot& to) {
    const Topology& topology = *to.topology;
    const Guid guid = (*from.topology)[id].guid;
    if (id.value() < topology.end_ports().size() && topology[id].guid == guid && in_service(topology, id)) return id;
    return port_with(topology, guid);
}

// Whether hosts can reach the port. A switch's base port 0 has no state of its own, and needs only a LID.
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

// The GUIDs of the virtual ports that may differ between the two.
std::vector<Guid> virtual_ports_to_compare(const Snapshot& before, const Snapshot& now) {
    std::vector<Guid> guids;
    if (before.term == now.term && before.virtual_ports != now.virtual_ports)
        for (const auto [old, port] : virtual_ports_of(now).changes_since(virtual_ports_of(before)))
            guids.push_back((port != nullptr ? port : old)->guid());
    if (differ_only_in_virtual_ports(before, now)) return guids;
    for (const Snapshot* each : {&before, &now})
        for (const EndPortId owner : virtual_ports_of(*each).owners()) {
            const bool is_as_before = before.term == now.term && in_service(*each->topology, owner) &&
                                      same_port_in(*each, owner, each == &now ? before : now);
            if (is_as_before) continue;
            for (const VirtualPort& port : virtual_ports_of(*each).of(owner)) guids.push_back(port.guid());
        }
    std::ranges::sort(guids);
    guids.erase(std::unique(guids.begin(), guids.end()), guids.end());
    return guids;
}

// Null unless it is in service.
const VirtualPort* virtual_port_with(const Snapshot& snapshot, Guid guid) {
    return any_port_with(snapshot, guid).virtual_port;
}

// A GUID that turns up in another place or falls back to Init is another function: its virtual machine has moved, or
// has restarted.
bool is_same_function(const Snapshot& before, const VirtualPort& old, const Snapshot& now, const VirtualPort& port) {
    return (port.is_active() || !old.is_active()) && old.index == port.index &&
           (*before.topology)[old.owner].guid == (*now.topology)[port.owner].guid;
}

}  // namespace

void Registry::follow(std::shared_ptr<const Snapshot> snapshot) {
    const auto before = std::exchange(state_.snapshot, std::move(snapshot));
    const Snapshot& now = *state_.snapshot;
    state_.cache = std::make_shared<PathCache>(state_.snapshot, state_.cache.get());
    if (before && differ_only_in_virtual_ports(*before, now)) {
        compare_virtual_ports(*before, virtual_ports_to_compare(*before, now));
        if (std::exchange(has_restored_groups_, false) || groups.lacks_an_mlid()) groups.follow_config();
        return;
    }
    if (before && before->term != now.term) set_aside_absent(all());
    if (before) {
        // Virtual ports come first, so that a physical port inherits nothing from one that had its GUID.
        compare_virtual_ports(*before, virtual_ports_to_compare(*before, now));
        compare_ports(*before);
    } else {
        restore();
    }
    start_grace_times(before && before->term == now.term ? before.get() : nullptr);
    const bool has_restored = std::exchange(has_restored_groups_, false);
    if (before && differ_only_in_tenants(*before->config, *now.config) && !groups.lacks_an_mlid() && !has_restored)
        groups.follow_tenants(tenants_of(*before->config));
    else
        groups.follow_config();
    if (before && before->term != now.term) {
        aliases.repeat_demands();
        groups.repeat_demands();
    }
    // A provisional snapshot may lack virtual ports, whose multicast must not be pruned before they are found.
    if (now.is_provisional && now.config->virtual_ports.are_managed()) return;
    if (std::exchange(completed_term_, now.term) != now.term) state_.manager.demand(DemandsComplete{now.term});
}

void Registry::restore() {
    if (state_.store == nullptr) return;
    store::Registrations saved = state_.store->take_registrations();
    std::ranges::stable_sort(saved, {}, &store::Registration::index);
    set_aside_absent(saved);
    for (const store::Registration& registration : saved)
        if (!restore(registration)) state_.drop(registration);
    subscriptions.drop_events();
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

// Keeps those whose ports are not in service. An alias or a group must come before its memberships.
void Registry::set_aside_absent(const store::Registrations& registrations) {
    absl::flat_hash_map<Guid, Guid> alias_owners;
    std::map<Gid, store::Group> groups_seen;
    const auto add = [&](Guid name, const store::Registration& registration) {
        const Guid port = alias_owners.contains(name) ? alias_owners.at(name) : name;
        if (!any_port_with(*state_.snapshot, port)) of_absent_ports_[port].push_back(registration);
    };
    for (const store::Registration& each : registrations) {
        if (const auto* alias = std::get_if<store::Alias>(&each)) {
            alias_owners[alias->alias] = alias->port;
            add(alias->port, each);
        } else if (const auto* group = std::get_if<store::Group>(&each)) {
            groups_seen[group->record.mgid] = *group;
        } else if (const auto* service = std::get_if<store::Service>(&each)) {
            add(service->owner ? service->owner : service->record.gid.guid, each);
        } else if (const auto* subscription = std::get_if<store::Subscription>(&each)) {
            add(subscription->port, each);
        } else if (const auto& member = std::get<store::Membership>(each); groups_seen.contains(member.mgid)) {
            add(member.member, groups_seen.at(member.mgid));
            add(member.member, each);
        }
    }
}

void Registry::compare_ports(const Snapshot& before) {
    const Snapshot& now = *state_.snapshot;
    for (const EndPortId old : before.topology->end_ports()) {
        if (!in_service(*before.topology, old)) continue;
        const EndPort& port = (*before.topology)[old];
        if (const EndPortId id = same_port_in(before, old, now)) {
            if (may_have_lost_keys(before, old, now, id)) review(port.guid);
        } else {
            subscriptions.forget(port.guid);
            aliases.forget(port.guid, pkeys_of(before, old));
            review(port.guid);
            state_.announce(wire::TrapNumber::gid_down, state_.gid_of(port.guid), pkeys_of(before, old));
        }
    }
    take_new_ports(before);
}

// Trap 64 waits until the port is Active: srp_daemon looks for targets at once, and only once.
void Registry::take_new_ports(const Snapshot& before) {
    const Snapshot& now = *state_.snapshot;
    for (const EndPortId id : now.topology->end_ports()) {
        if (!in_service(*now.topology, id)) continue;
        const EndPort& port = (*now.topology)[id];
        const EndPortId old = same_port_in(now, id, before);
        // Another host must not go on speaking under this port's GUID, which it took while the port was unknown.
        if (const Guid impostor = old ? Guid{} : aliases.withdraw(port.guid)) review(impostor);
        // A port that is Active when it is found never lost its link, so it still relies on what it had registered.
        if (!old && is_up(now, id)) restore_absent(port.guid);
        if (!old) of_absent_ports_.erase(port.guid);
        if (is_up(now, id) && !is_up(before, old))
            state_.announce(wire::TrapNumber::gid_up, state_.gid_of(port.guid), pkeys_of(now, id));
    }
}

void Registry::compare_virtual_ports(const Snapshot& before, std::span<const Guid> ports) {
    const Snapshot& now = *state_.snapshot;
    for (const Guid guid : ports) {
        const VirtualPort *old = virtual_port_with(before, guid), *port = virtual_port_with(now, guid);
        const bool stays = old != nullptr && port != nullptr && is_same_function(before, *old, now, *port);
        if (stays && (old->pkeys.empty() || old->granted_pkeys != port->granted_pkeys)) review(guid);
        if (!stays && old != nullptr) {
            subscriptions.forget(guid);
            groups.forget(guid);
            services.forget(guid);
            if (old->is_active())
                subscriptions.announce(wire::TrapNumber::gid_down, state_.gid_of(guid), old->granted_pkeys, old->lid);
        }
        const VirtualPort* listed = virtual_ports_of(now).find(guid);
        if (listed == nullptr) continue;
        // Another host's alias stays, and the manager turns the virtual port away when it hears of that.
        if (const auto alias = state_.alias_owners.find(guid);
            alias != state_.alias_owners.end() && alias->second == (*now.topology)[listed->owner].guid)
            review(aliases.withdraw(guid));
        // One that is not Active has started afresh, and relies on nothing that it once had.
        if (!listed->is_active()) of_absent_ports_.erase(guid);
        if (port == nullptr || !port->is_active()) continue;
        if (!stays || !old->is_active()) {
            restore_absent(guid);
            subscriptions.announce(wire::TrapNumber::gid_up, state_.gid_of(guid), port->granted_pkeys, port->lid);
        }
        if (!stays || old->asked_to_reregister != port->asked_to_reregister)
            start_grace_time(guid, port->asked_to_reregister);
    }
}

void Registry::restore_absent(Guid port) {
    const auto found = of_absent_ports_.extract(port);
    if (!found) return;
    for (const store::Registration& registration : found.mapped()) restore(registration);
    has_restored_groups_ = true;
}

// After ClientReregister, Linux forgets what it had registered and never deletes it. So what a port does not register
// again within a grace time ends. A port that was not asked, or did not acknowledge, keeps everything.
// `before` is null at the start of a term.
void Registry::start_grace_times(const Snapshot* before) {
    const Snapshot& now = *state_.snapshot;
    if (before == nullptr) {
        asked_to_reregister_.clear();
        for (const VirtualPort* port : state_.cache->virtual_ports())
            start_grace_time(port->guid(), port->asked_to_reregister);
    }
    for (const EndPortId id : now.topology->end_ports()) {
        const PortRef at = (*now.topology)[id].at;
        const bool was_known = before != nullptr && before->records.has(at.node);
        if (was_known && before->records[at.node].shares_with(now.records[at.node])) continue;
        const Instant asked = now[at].asked_to_reregister;
        if (asked != (was_known ? (*before)[at].asked_to_reregister : Instant::min()))
            start_grace_time((*now.topology)[id].guid, asked);
    }
}

void Registry::start_grace_time(Guid port, Instant asked) {
    if (asked == Instant::min()) return;
    asked_to_reregister_.emplace(asked, port);
    end_of_grace_.start_no_later_than(asked + grace_time);
}

void Registry::drop_unrenewed() {
    while (!asked_to_reregister_.empty()) {
        const auto [asked, port] = *asked_to_reregister_.begin();
        if (asked + grace_time > state_.loop.now()) return end_of_grace_.start_at(asked + grace_time);
        asked_to_reregister_.erase(asked_to_reregister_.begin());
        groups.drop_unrenewed(port, asked);
        services.drop_unrenewed(port, asked);
        subscriptions.drop_unrenewed(port, asked);
    }
}

void Registry::stand_down() {
    subscriptions.drop_events();
    // Hosts cannot register with a manager that is not the master.
    asked_to_reregister_.clear();
    end_of_grace_.cancel();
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
