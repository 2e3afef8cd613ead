#include "sm/steps/virtual_ports/scanner.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

bool has_failed(Failure failure) { return failure.kind != Failure::Kind::none; }
bool may_go_on(const GuardResult& result) { return !has_failed(result.failure) && result.objection.empty(); }

}  // namespace

Task<std::vector<VirtualPort>> read_active_virtual_ports(Subnet& subnet, PortRef at) {
    std::vector<VirtualPort> ports;
    const Reply<bool> has = co_await has_virtual_ports(subnet, at);
    if (!has.value) co_return ports;
    const GuardResult result = co_await run_guard(subnet, at);
    const Target target = subnet.fabric.target_of(at);
    for (std::size_t index = 1; result.place && index < result.states.size(); ++index) {
        if (result.states[index] != wire::PortState::active) continue;
        VirtualPort port{.owner = subnet.fabric.topology[at].end_port, .index = static_cast<std::uint16_t>(index)};
        const std::uint32_t modifier = wire::virtual_port_modifier(*result.place, port.index);
        const auto info = co_await subnet.devices.get<wire::VPortInfo>(target, modifier);
        Failure failure = info.failure;
        port.info = *info;
        if (info) failure = co_await VirtualPkeys::read_with_capacity(subnet, *result.place, port);
        if (failure.kind == Failure::Kind::silence) break;
        if (!has_failed(failure) && port.is_active()) ports.push_back(std::move(port));
    }
    co_return ports;
}

// An adapter that lacks the vendor's mask may ignore the request for it, which is no fault. The audit asks again. But
// one that is known to have had virtual ports must answer.
Task<Reply<bool>> VirtualPortScanner::is_supported(EndPortId id) {
    using Support = VirtualPortOwner::Support;
    VirtualPortOwner& owner = roster_[id];
    if (owner.support == Support::unknown || (owner.support == Support::unanswered && owner.is_set_up)) {
        const Reply<bool> has = co_await has_virtual_ports(subnet_, fabric_.topology[id].at);
        if (!has && fabric_.unsurveyed.contains(id) && roster_.had_virtual_ports(id)) co_return has;
        owner.support = !has ? Support::unanswered : *has ? Support::present : Support::none;
    }
    co_return Reply<bool>{owner.support == Support::present};
}

Task<GuardResult> VirtualPortScanner::guard(EndPortId id) {
    GuardResult result = co_await run_guard(subnet_, fabric_.topology[id].at, roster_[id].passed_index_zero);
    judge(id, result);
    co_return result;
}

void VirtualPortScanner::judge(EndPortId id, GuardResult& result) {
    if (has_failed(result.failure)) return;
    VirtualPortOwner& owner = roster_[id];
    owner.passed_index_zero = result.passed_index_zero;
    owner.place = result.place;
    // Until it is reset, a device that has failed is trusted again only when it passes all of the guard.
    const auto& failed = fabric_.virtual_ports.failed_guards();
    if (result.objection.empty() && !result.place && failed.contains(id) && owner.is_set_up)
        result.objection = failed.at(id);
    owner.has_unread_ports = !result.objection.empty() &&
                             (result.has_shown_info ? result.may_have_active_ports() : roster_.had_virtual_ports(id));
    if (!result.objection.empty()) {
        roster_.set_failed_guard(id, result.objection);
        for (const std::uint16_t index : roster_.indices_of(id)) roster_.erase(id, index);
        return;
    }
    // Enabling may yet show what is wrong with it.
    if (result.info.enabled) roster_.set_passed_guard(id);
    if (result.place && logged_places_.insert(*result.place).second)
        reporter_.log.info("{} passes the guard for virtual ports, with the index in the {} half of the modifier.",
                           fabric_.topology.name(id), result.place == wire::IndexPlace::high_half ? "high" : "low");
}

Task<> VirtualPortScanner::survey(EndPortId id) {
    const Reply<bool> is_capable = co_await is_supported(id);
    Failure failure = is_capable.failure;
    if (*is_capable) {
        const GuardResult result = co_await guard(id);
        failure = result.failure;
        if (may_go_on(result)) failure = co_await read_ports(id, result.states);
    }
    if (has_failed(failure))
        roster_.failed(id, failure, "show its virtual ports");
    else
        roster_.surveyed(id);
}

Task<> VirtualPortScanner::scan(EndPortId id) {
    VirtualPortOwner& owner = roster_[id];
    const bool are_managed = wanted_.config->virtual_ports.are_managed();
    owner.needs_scan = false;
    const Reply<bool> is_capable = co_await is_supported(id);
    Failure failure = is_capable.failure;
    if (*is_capable && are_managed) failure = co_await enable_and_read(id);
    if (*is_capable && !are_managed) failure = co_await disable(id);
    if (has_failed(failure)) {
        roster_.failed(id, failure, are_managed ? "enable and show its virtual ports" : "disable its virtual ports");
        co_return;
    }
    owner.is_set_up = true;
    roster_.surveyed(id);
}

// This also clears the flag that says that a state has changed.
Task<Reply<wire::VirtualizationInfo>> VirtualPortScanner::write_info(EndPortId id, bool enabled) {
    const wire::VirtualizationInfo wanted{.enabled = enabled, .state_changed = true};
    auto reply = co_await devices_.set(fabric_.target_of(fabric_.topology[id].at), wanted);
    if (reply && reply->enabled != enabled) reply.failure = {Failure::Kind::nonsense};
    co_return reply;
}

// Enabling had to do without the second check. So does its undoing, unless that would stop a virtual port at work.
Task<Failure> VirtualPortScanner::disable(EndPortId id) {
    GuardResult result = co_await run_guard(subnet_, fabric_.topology[id].at, roster_[id].passed_index_zero);
    if (result.passed_index_zero && result.info.enabled && !result.may_have_active_ports()) result.objection.clear();
    judge(id, result);
    if (!may_go_on(result) || !result.info.enabled) co_return result.failure;
    const auto reply = co_await write_info(id, false);
    co_return reply.failure;
}

Task<Failure> VirtualPortScanner::enable_and_read(EndPortId id) {
    const VirtualPortOwner& owner = roster_[id];
    if (!owner.place) {
        GuardResult result = co_await guard(id);
        if (may_go_on(result) && !result.info.enabled) {
            // No virtual port is up before this, so the rest of the guard has to follow it.
            const auto enabled = co_await write_info(id, true);
            if (!enabled) co_return enabled.failure;
            result = co_await guard(id);
        }
        if (!may_go_on(result)) co_return result.failure;
        if (!result.info.state_changed) co_return co_await read_ports(id, result.states);
    }
    // Clear the flag before reading the states, so that a change during the read raises it again.
    const auto info = co_await write_info(id, true);
    if (!info) co_return info.failure;
    const Reply<VirtualPortStates> states =
        co_await read_virtual_port_states(subnet_, fabric_.topology[id].at, info->highest_index);
    if (!states) co_return states.failure;
    co_return co_await read_ports(id, *states);
}

// A virtual port that is made anew starts in Init. So one that was Active, and still is, need not be read again.
Task<Failure> VirtualPortScanner::read_ports(EndPortId id, const VirtualPortStates& states) {
    VirtualPortOwner& owner = roster_[id];
    const auto is_up = [&](std::size_t index) {
        return index < states.size() && states[index] >= wire::PortState::init;
    };
    for (const std::uint16_t index : roster_.indices_of(id))
        if (!is_up(index)) roster_.erase(id, index);
    owner.has_unlisted_ports = false;

    Failure first;
    for (std::size_t index = 1; index < states.size(); ++index) {
        if (!is_up(index)) continue;
        // The first has come up since the guard ran.
        if (!owner.place) co_return Failure{Failure::Kind::nonsense};
        const VirtualPort* known = fabric_.virtual_ports.find(id, index);
        if (known != nullptr && known->is_active() && states[index] == wire::PortState::active &&
            known->pkey_state == PkeyState::acknowledged)
            continue;
        const Failure failure = co_await read_port(id, index);
        if (!has_failed(failure)) continue;
        roster_.edit(id, index, [](VirtualPort& port) { port.pkey_state = PkeyState::in_doubt; });
        if (failure.kind != Failure::Kind::refusal) co_return failure;
        first = failure;
    }
    co_return first;
}

Task<Failure> VirtualPortScanner::read_port(EndPortId id, std::uint16_t index) {
    const Target target = fabric_.target_of(fabric_.topology[id].at);
    const std::uint32_t modifier = wire::virtual_port_modifier(*roster_[id].place, index);
    const auto info = co_await devices_.get<wire::VPortInfo>(target, modifier);
    if (!info) co_return info.failure;
    if (info->state < wire::PortState::init) roster_.erase(id, index);
    if (info->state < wire::PortState::init || !roster_.admits(id, index, *info)) co_return Failure{};

    const auto node = co_await devices_.get<wire::VNodeInfo>(target, modifier);
    if (!node) co_return node.failure;
    const auto name = co_await devices_.get<wire::VNodeDescription>(target, modifier);
    if (!name && name.failure.kind != Failure::Kind::refusal) co_return name.failure;
    VirtualPort port{.owner = id,
                     .index = index,
                     .info = *info,
                     .node = *node,
                     .description = std::string(name->description.text())};
    port.info.client_reregister = false;
    if (!port.is_active()) port.info.state = wire::PortState::init;
    const Failure failure = co_await VirtualPkeys::read(subnet_, *roster_[id].place, port);
    // Another adapter may have shown that GUID meanwhile.
    if (has_failed(failure) || !roster_.admits(id, index, *info)) co_return failure;

    if (const VirtualPort* known = fabric_.virtual_ports.find(id, index)) {
        if (known->info.needs_lid == info->needs_lid && known->info.lid_of == info->lid_of) port.lid = known->lid;
        port.asked_to_reregister = known->asked_to_reregister;
        port.granted_pkeys = known->granted_pkeys;
    }
    roster_.put(std::move(port));
    co_return Failure{};
}

}  // namespace weft::sm
