#include "sm/steps/virtual_ports/watch.hpp"

#include "sm/steps/virtual_ports/guard.hpp"
#include "sm/steps/virtual_ports/virtual_pkeys.hpp"

namespace weft::sm {

const VirtualPortOwner* VirtualPortWatch::watched(EndPortId id) const {
    const VirtualPortOwner* owner = roster_.find(id);
    const bool is_watched = owner != nullptr && owner->support == VirtualPortOwner::Support::present &&
                            !fabric_.virtual_ports.failed_guards().contains(id) &&
                            devices_.is_usable(fabric_.topology[id].at);
    return is_watched ? owner : nullptr;
}

Task<> VirtualPortWatch::poll_for_ever() {
    constexpr std::size_t ports_per_sweep = 256, ports_polled_at_once = 64;
    for (std::size_t next = 0;;) {
        const std::chrono::seconds interval = wanted_.config->sweep_interval;
        co_await sleep_for(loop_, interval > 0s ? interval : 10s);
        if (wanted_.config->sweep_interval == 0s || wanted_.config->virtual_ports.mode == VirtualPortOptions::ignore)
            continue;
        const std::size_t count = fabric_.topology.end_ports().size();
        std::vector<EndPortId> ports;
        for (std::size_t visited = 0; visited < count && ports.size() < ports_per_sweep; ++visited)
            if (const EndPortId id{next++ % count}; watched(id) != nullptr) ports.push_back(id);
        co_await for_each_concurrently(ports, ports_polled_at_once, [this](EndPortId id) { return poll(id); });
    }
}

Task<> VirtualPortWatch::poll(EndPortId id) {
    if (watched(id) == nullptr) co_return;
    const auto info = co_await devices_.get<wire::VirtualizationInfo>(fabric_.target_of(fabric_.topology[id].at), 0,
                                                                      Effort::background);
    const VirtualPortOwner* owner = watched(id);
    if (owner == nullptr) co_return;
    const bool are_managed = wanted_.config->virtual_ports.are_managed();
    // A host that gives a virtual port another GUID need not change its state.
    if (!info || info->enabled != are_managed || (are_managed && info->state_changed) || owner->needs_scan ||
        owner->has_unlisted_ports)
        agenda_.look_at_virtual_ports(id);
}

Task<> VirtualPortWatch::audit(NodeAudit& audit, PortRef port) {
    const EndPortId id = fabric_.topology[port].end_port;
    if (roster_.find(id) == nullptr || !devices_.is_usable(port)) co_return;
    if (watched(id) == nullptr) {
        co_await reconsider(audit, id);
        co_return;
    }
    ++audit.requests;
    co_await poll(id);

    const std::span<const VirtualPort> listed = fabric_.virtual_ports.of(id);
    const std::vector<VirtualPort> ports(listed.begin(), listed.end());
    for (const VirtualPort& one : ports)
        if (const VirtualPortOwner* owner = watched(id); owner != nullptr && owner->place && one.is_active())
            co_await audit_virtual_port(audit, one, *owner->place);
}

// For a port that did not say whether it has the feature, or failed the guard.
Task<> VirtualPortWatch::reconsider(NodeAudit& audit, EndPortId id) {
    const PortRef port = fabric_.topology[id].at;
    const VirtualPortOwner::Support support = roster_.find(id)->support;
    if (support == VirtualPortOwner::Support::unanswered) {
        ++audit.requests;
        const Reply<bool> has = co_await has_virtual_ports(subnet_, port);
        if (has) agenda_.look_at_virtual_ports(id);
    } else if (support == VirtualPortOwner::Support::present) {
        constexpr std::size_t requests_of_a_guard = 6;
        audit.requests += requests_of_a_guard;
        const GuardResult result = co_await run_guard(subnet_, port);
        const bool have_ended = fabric_.unsurveyed.contains(id) && result.has_shown_info &&
                                result.failure.kind == Failure::Kind::none && !result.may_have_active_ports();
        if (result.place || have_ended) agenda_.look_at_virtual_ports(id);
    }
}

// A virtual machine that has left or been replaced is no finding. One that is still at work with other keys is.
Task<> VirtualPortWatch::audit_virtual_port(NodeAudit& audit, VirtualPort port, wire::IndexPlace place) {
    const PortRef at = fabric_.topology[port.owner].at;
    const auto is_outdated = [&] {
        const VirtualPort* now = fabric_.virtual_ports.find(port.owner, port.index);
        return now == nullptr || *now != port || now->pkey_state != PkeyState::acknowledged;
    };
    bool has_other_keys = false;
    for (std::size_t number = 0; number < VirtualPkeys::block_count(port) && !has_other_keys; ++number) {
        const auto is_right = [&](const wire::VPortPkeyBlock& read) {
            return is_outdated() || VirtualPkeys::shows(port, port.pkeys, number, read.block);
        };
        const auto wrong = co_await audit.read_if_wrong<wire::VPortPkeyBlock>(
            at, wire::virtual_port_modifier(place, port.index, number), is_right);
        has_other_keys = wrong.has_value();
    }
    const auto is_the_same = [&](const wire::VPortInfo& read) {
        return read.guid == port.guid() && read.state == port.info.state;
    };
    const auto is_right = [&](const wire::VPortInfo& read) {
        return is_outdated() ||
               (!has_other_keys && is_the_same(read) && (!read.needs_lid || read.lid == port.info.lid));
    };
    const auto wrong =
        co_await audit.read_if_wrong<wire::VPortInfo>(at, wire::virtual_port_modifier(place, port.index), is_right);
    if (!wrong) co_return;
    agenda_.look_at_virtual_ports(port.owner, port.index);
    if (is_the_same(*wrong))
        audit.note(fmt::format("{} of virtual port {}", has_other_keys ? "P_Key table" : "LID", port.index), at);
}

}  // namespace weft::sm
