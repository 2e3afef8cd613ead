#include "sm/steps/virtual_ports/virtual_port_step.hpp"

#include <algorithm>

namespace weft::sm {

void VirtualPortStep::begin_to_lead() {
    leads_ = true;
    log_mode();
    if (mode() != VirtualPortOptions::manage) return lids_.clear();
    lids_.recall();
    roster_.holders.recall();
}

void VirtualPortStep::log_mode() const {
    if (mode() != VirtualPortOptions::ignore)
        reporter_.log.info(
            "Virtual ports are {}. This is unproven on hardware, so each adapter must first pass a guard of Gets.",
            mode() == VirtualPortOptions::manage ? "managed" : "disabled");
}

std::size_t VirtualPortStep::width() const {
    const unsigned most = wanted_.config->virtual_ports.ports_at_once;
    return most == 0 ? SIZE_MAX : most;
}

bool VirtualPortStep::is_reachable(EndPortId id) const {
    const PortRef port = fabric_.topology[id].at;
    return devices_.is_usable(port) && fabric_[port].info.state == wire::PortState::active;
}

void VirtualPortStep::take_change(const IntentChange& change) {
    if (!leads_) return;
    const VirtualPorts& listed = fabric_.virtual_ports;
    if (change.before->virtual_ports.mode != mode()) {
        log_mode();
        roster_.clear();
        lids_.clear();
        if (mode() == VirtualPortOptions::manage) roster_.holders.store_aliases();
        return dirty_all_nodes();
    }
    for (const EndPortId id : fabric_.unsurveyed)
        if (const PortRef peer = fabric_.topology[fabric_.topology[id].at].peer;
            peer && !physical_pkeys_.lacked_by(peer).empty())
            roster_.due.insert(id);
    for (const TenantChange tenant : change.tenants)
        for (const MemberChange& member : member_changes(tenant))
            if (const VirtualPort* port = listed.find(member.port)) roster_.due.insert(port->owner);
    if (change.only_tenants && change.regrouped.empty()) return;

    // A host reads a group's parameters when it joins, so the members must join again.
    const auto is_regrouped = [&](Pkey key) { return std::ranges::count(change.regrouped, key.limited()) > 0; };
    for (const EndPortId id : listed.owners()) {
        roster_.due.insert(id);
        for (const VirtualPort& port : listed.of(id))
            if (std::ranges::any_of(port.pkeys, is_regrouped)) fabric_.reregister.insert(id);
    }
}

void VirtualPortStep::take_demand(const Demand& demand) {
    if (std::holds_alternative<DemandsComplete>(demand)) roster_.holders.forget_recalled_aliases();
    const auto* change = std::get_if<AliasChange>(&demand);
    if (change == nullptr) return;
    roster_.holders.take_alias({change->port, change->index, change->alias});
    // The SA granted it before it knew of this virtual port.
    if (const VirtualPort* port = fabric_.virtual_ports.find(change->alias))
        agenda_.look_at_virtual_ports(port->owner, port->index);
}

void VirtualPortStep::follow_dirty_nodes() {
    for (const NodeId node : fabric_.dirty.ids())
        for (const Port& port : fabric_.topology[node].ports)
            if (port.end_port) roster_.follow(port.end_port);
    for (const EndPortId id : fabric_.reregister) roster_.follow(id);
}

Task<> VirtualPortStep::survey() {
    const auto named = agenda_.take_virtual_ports();
    if (mode() == VirtualPortOptions::ignore) co_return;
    for (const auto& [id, index] : named) roster_.doubt(id, index);
    for (const EndPortId id : fabric_.departed.ids()) roster_.follow(id);
    follow_dirty_nodes();

    std::vector<EndPortId> owners;
    for (const EndPortId id : fabric_.unsurveyed)
        if (is_reachable(id) && roster_.due.contains(id) && !roster_[id].has_unread_ports) owners.push_back(id);
    co_await for_each_concurrently(owners, width(), [this](EndPortId id) { return scanner_.survey(id); });
    for (const EndPortId id : owners) lids_.keep_held(id);
}

void VirtualPortStep::begin_pass() {
    if (fabric_.needs_plan) lids_.yield_to_physical_ports();
}

// A key is taken away here, so that this does not wait for the routes, or fail with them.
Task<> VirtualPortStep::prepare_ports(const DirtyPorts& /*ports*/) {
    if (mode() == VirtualPortOptions::ignore) co_return;
    follow_dirty_nodes();
    std::vector<EndPortId> owners(roster_.due.begin(), roster_.due.end());
    std::erase_if(owners,
                  [this](EndPortId id) { return roster_.indices_of(id).empty() && !fabric_.unsurveyed.contains(id); });
    for (const EndPortId id : owners) {
        lids_.enter_in_roster(id);
        pkeys_.limit_grants(id);
    }
    // A silent adapter's switch port still keeps its virtual ports out of the partitions that they have lost.
    std::erase_if(owners, [this](EndPortId id) { return roster_[id].needs_scan && is_reachable(id); });
    co_await for_each_concurrently(owners, width(), [this](EndPortId id) { return update_pkeys(id); });
}

Task<> VirtualPortStep::update_pkeys(EndPortId id) {
    if (is_reachable(id)) {
        const Failure failure = co_await pkeys_.write(id);
        if (failure.kind != Failure::Kind::none)
            roster_.failed(id, failure, "take and show back a virtual port's P_Keys");
    }
    const PortRef peer = fabric_.topology[fabric_.topology[id].at].peer;
    if (peer && !physical_pkeys_.lacked_by(peer).empty()) co_await physical_pkeys_.program_switch_port(peer);
}

Task<bool> VirtualPortStep::bring_up(const std::function<void()>& publish) {
    if (mode() == VirtualPortOptions::ignore) co_return true;
    std::vector<EndPortId> owners(roster_.due.begin(), roster_.due.end());
    std::erase_if(owners, [this](EndPortId id) { return !is_reachable(id); });
    roster_.wants_retry = false;
    std::vector<EndPortId> tended;
    co_await for_each_concurrently(owners, width(), [&](EndPortId id) { return take_turn(id, tended); });
    std::ranges::sort(tended);

    bool may_activate = mode() == VirtualPortOptions::manage && !tended.empty();
    if (may_activate) may_activate = co_await route_own_lids(tended);
    if (may_activate) {
        // A virtual machine asks the SA as soon as its port is Active.
        if (std::ranges::any_of(tended, [this](EndPortId id) { return !ready_ports(id).empty(); })) publish();
        co_await for_each_concurrently(tended, width(), [this](EndPortId id) { return activate_ports_of(id); });
    }
    roster_.conclude(tended);
    if (roster_.wants_retry) agenda_.alarm.ring();
    co_return !roster_.wants_retry;
}

// A repair does not wait for thousands of adapters. Each pass serves some, so that traps cannot put them off for ever.
Task<> VirtualPortStep::take_turn(EndPortId id, std::vector<EndPortId>& tended) {
    constexpr std::size_t least_in_a_pass = 64;
    if (tended.size() >= least_in_a_pass && !agenda_.empty()) {
        roster_.wants_retry = true;
        co_return;
    }
    roster_.due.erase(id);
    const bool is_read = co_await tend(id);
    if (is_read) tended.push_back(id);
}

// Reads its virtual ports if they may have changed, and writes their keys. False if it is not known which it has.
Task<bool> VirtualPortStep::tend(EndPortId id) {
    const VirtualPortOwner& owner = roster_[id];
    if (owner.needs_scan) co_await scanner_.scan(id);
    if (mode() == VirtualPortOptions::manage) co_await update_pkeys(id);
    co_return owner.is_set_up&& is_reachable(id);
}

// False if a switch has failed. The next pass then repairs the routes first.
Task<bool> VirtualPortStep::route_own_lids(const std::vector<EndPortId>& owners) {
    if (lids_.assign(owners)) {
        const bool are_unrouted = co_await lft_.write_virtual_routes();
        lids_.finish_moves(are_unrouted);
    }
    bool are_routed = true;
    if (fabric_.virtual_routes.was_ever_used()) are_routed = co_await lft_.write_virtual_routes();
    for (const EndPortId id : owners) {
        if (are_routed)
            lids_.enter_in_roster(id);
        else
            roster_.due.insert(id);
    }
    roster_.wants_retry |= !are_routed;
    co_return are_routed;
}

// Those that lack only their state or their own LID. If any lacks more, the next pass tries again.
std::vector<std::uint16_t> VirtualPortStep::ready_ports(EndPortId id) {
    std::vector<std::uint16_t> ready;
    const PortRef peer = fabric_.topology[fabric_.topology[id].at].peer;
    for (const VirtualPort& port : fabric_.virtual_ports.of(id)) {
        if (port.is_active() && (!port.info.needs_lid || port.info.lid == port.lid)) continue;
        if (port.lid != Lid{} && pkeys_.is_right(port) && (!ready.empty() || physical_pkeys_.lacked_by(peer).empty()))
            ready.push_back(port.index);
        else if (!roster_[id].needs_scan)
            roster_.due.insert(id);
    }
    return ready;
}

// No SMP can name a virtual port by its GUID, and a host may put another at an index at any moment. That raises the
// flag, so the flag is read before and after.
Task<> VirtualPortStep::activate_ports_of(EndPortId id) {
    // Its switch is about to be read again, so its link may have bounced.
    const Target in_front{fabric_.target_of(fabric_.topology[id].at).via};
    if (std::ranges::count(agenda_.devices(), in_front) > 0) {
        roster_.due.insert(id);
        co_return;
    }
    bool goes_on = co_await request_reregistration(id);
    if (!goes_on || ready_ports(id).empty()) co_return;
    const std::vector<std::uint16_t> none;
    goes_on = co_await tend_if_changed(id, none);
    if (!goes_on) co_return;

    const std::vector<std::uint16_t> ready = ready_ports(id);
    for (const std::uint16_t index : ready) {
        const Failure failure = co_await activate(id, index);
        if (failure.kind == Failure::Kind::none) continue;
        roster_.edit(id, index, [](VirtualPort& port) { port.pkey_state = PkeyState::in_doubt; });
        roster_.failed(id, failure, "activate a virtual port");
        if (!is_reachable(id)) break;
    }
    co_await tend_if_changed(id, ready);
}

// False if the adapter has stopped answering.
Task<bool> VirtualPortStep::tend_if_changed(EndPortId id, const std::vector<std::uint16_t>& suspects) {
    Reply<wire::VirtualizationInfo> info{.failure = {Failure::Kind::silence}};
    if (is_reachable(id))
        info = co_await devices_.get<wire::VirtualizationInfo>(fabric_.target_of(fabric_.topology[id].at));
    if (info && !info->state_changed) co_return true;
    roster_.doubt(id);
    for (const std::uint16_t index : suspects) roster_.doubt(id, index);
    if (!info) {
        roster_.failed(id, info.failure, "show its virtual ports");
        co_return false;
    }
    // A newcomer needs a pass, and the poll will no longer find the flag. But it comes back to one that keeps refusing.
    if (!roster_.has(VirtualPortRoster::Trouble::refusal, id)) agenda_.alarm.ring();
    co_return co_await tend(id);
}

Task<Failure> VirtualPortStep::activate(EndPortId id, std::uint16_t index) {
    const VirtualPort* port = fabric_.virtual_ports.find(id, index);
    if (port == nullptr) co_return Failure{};
    wire::VPortInfo wanted = port->info;
    wanted.state = port->is_active() ? wire::PortState::no_change : wire::PortState::active;
    wanted.client_reregister = port->is_active() && !wanted_.config->no_client_reregistration;
    wanted.lid = port->info.needs_lid ? port->lid : Lid{};
    const Instant sent = loop_.now();
    const auto reply = co_await devices_.set(fabric_.target_of(fabric_.topology[id].at), wanted,
                                             wire::virtual_port_modifier(*roster_[id].place, index));
    if (!reply) co_return reply.failure;
    if (reply->guid != wanted.guid || reply->state != wire::PortState::active ||
        (wanted.needs_lid && reply->lid != wanted.lid))
        co_return Failure{Failure::Kind::nonsense};
    roster_.edit(id, index, [&](VirtualPort& listed) {
        listed.info.state = wire::PortState::active;
        listed.info.lid = reply->lid;
        if (wanted.client_reregister) listed.asked_to_reregister = sent;
    });
    reporter_.log.debug("Virtual port {} of {}, GUID {}, is Active.", index, fabric_.topology.name(id), wanted.guid);
    co_return Failure{};
}

// Virtual ports are asked whenever their physical port has been. False if the adapter has stopped answering.
Task<bool> VirtualPortStep::request_reregistration(EndPortId id) {
    const PortRef at = fabric_.topology[id].at;
    VirtualPortOwner& owner = roster_[id];
    const Instant physical = fabric_[at].asked_to_reregister, sent = loop_.now();
    if (!is_reachable(id)) co_return false;
    if (owner.reregistered_for != physical &&
        std::ranges::any_of(fabric_.virtual_ports.of(id), &VirtualPort::is_active)) {
        const wire::VirtualizationInfo wanted{.enabled = true, .reregister_all = true};
        const auto reply = co_await devices_.set(fabric_.target_of(at), wanted);
        if (!reply) {
            roster_.failed(id, reply.failure, "have its virtual ports register again");
            co_return is_reachable(id);
        }
        for (const std::uint16_t index : roster_.indices_of(id))
            roster_.edit(id, index, [sent](VirtualPort& port) {
                if (port.is_active()) port.asked_to_reregister = sent;
            });
    }
    owner.reregistered_for = physical;
    co_return true;
}

void VirtualPortStep::add_to(Snapshot& snapshot) {
    if (mode() != VirtualPortOptions::ignore) snapshot.virtual_ports = roster_.copy();
}

std::string_view VirtualPortStep::lacked_by(PortRef port) {
    const EndPortId id = fabric_.topology[port].end_port;
    if (mode() == VirtualPortOptions::ignore || !id || !may_have_virtual_ports(fabric_.topology, id)) return {};
    const VirtualPortOwner* owner = roster_.find(id);
    if (owner == nullptr || !owner->is_set_up) return "setting for virtual ports";
    const auto is_right = [this](const VirtualPort& one) { return pkeys_.is_right(one); };
    const bool are_right =
        std::ranges::all_of(fabric_.virtual_ports.of(id), is_right) && !roster_.has_keys_without_a_guid(id);
    return are_right ? "" : "virtual ports' P_Keys";
}

}  // namespace weft::sm
