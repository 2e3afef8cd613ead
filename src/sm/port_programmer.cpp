#include "sm/port_programmer.hpp"

#include "sm/pkey_programmer.hpp"
#include "sm/port_settings.hpp"

namespace weft {
namespace {

using wire::PortInfo;
using wire::PortState;

constexpr Duration patience_with_reset_links = 10s;
constexpr Duration longest_link_poll = 100ms;

bool changes_link(const PortInfo& now, const PortInfo& wanted) {
    return now.neighbour_mtu != wanted.neighbour_mtu || now.operational_vls != wanted.operational_vls;
}

// A Set that leaves these alone must not undo the record of an earlier one.
void keep_enabled_rates(const PortInfo& known, PortInfo& reply) {
    reply.widths_enabled = known.widths_enabled;
    reply.speeds_enabled = known.speeds_enabled;
    reply.extended_speeds_enabled = known.extended_speeds_enabled;
}

}  // namespace

PortInfo PortProgrammer::wanted(PortRef port) const {
    PortInfo info = fabric_[port].info.unchanged();
    apply_settings(context_, port, info);
    return info;
}

std::vector<PortRef> PortProgrammer::dirty_end_ports() const {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const NodeId node : fabric_.dirty.ids())
        for (const Port& port : topology[node].ports)
            if (port.end_port && topology[port.end_port].present && topology[port.end_port].lid != Lid{})
                ports.push_back(topology[port.end_port].at);
    const auto own = std::ranges::find(ports, fabric_.own);
    if (own != ports.end()) std::iter_swap(ports.begin(), own);
    return ports;
}

// It has all that it needs before it may carry traffic.
bool PortProgrammer::is_ready(PortRef port, Tables tables) const {
    const Topology& topology = fabric_.topology;
    const SwitchId id = topology[port.node].switch_id;
    const EndPort& holder = topology[id ? topology[id].management : topology[port].end_port];
    const bool tables_loaded =
        !id || tables == Tables::may_be_old ||
        (fabric_.knowledge[id].current && fabric_.installed[id].shares_with(context_.routes->tables[id]));
    return holder.lid != Lid{} && fabric_[holder.at].info.lid == holder.lid && tables_loaded;
}

bool PortProgrammer::may_write(PortRef port) const {
    const PortRef peer = fabric_.topology[port].peer;
    if (!context_.is_usable(port) || !is_sure_of_pkeys(context_, port)) return false;
    if (!peer) return true;
    // A silent far end must not keep a switch from enforcing partitions on a link that is at work.
    if (fabric_[port].info.state == PortState::active && !changes_link(fabric_[port].info, wanted(port))) return true;
    return context_.is_usable(peer) && is_sure_of_pkeys(context_, peer) && !context_.quarantine.holds(beyond(port)) &&
           !context_.quarantine.holds(beyond(peer));
}

std::vector<PortRef> PortProgrammer::dirty_linked_ports() const {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const NodeId node : fabric_.dirty.ids()) {
        const SwitchId id = topology[node].switch_id;
        if (id && topology[id].present && topology[id].enhanced_port0) ports.push_back({node, management_port});
        for (const PortNum number : topology[node].external_ports()) {
            const Port& port = topology[node].ports[number];
            if (!port.peer || port.held_out) continue;
            ports.push_back({node, number});
            if (!fabric_.dirty.contains(port.peer.node)) ports.push_back(port.peer);
        }
    }
    // Neighbours in the list then belong to different devices, which can all work at once.
    std::ranges::stable_sort(ports, {}, [&](PortRef port) {
        return topology[port.node].is_switch() ? port.port : topology[port].peer.port;
    });
    return ports;
}

Task<> PortProgrammer::address(const std::vector<PortRef>& end_ports) {
    reset_links_.clear();
    if (!end_ports.empty()) co_await write_settings(end_ports.front());
    // Nothing can be reached while the manager's own link is down.
    if (std::ranges::count(reset_links_, fabric_.own) > 0) co_await await_reset_links();
    co_await for_each_concurrently(end_ports, steps_at_once, [this](PortRef port) { return write_settings(port); });
    // Later, a repair must not wait for a host: the trap of its return brings another pass.
    if (!context_.subnet_is_up) co_await await_reset_links();
}

// The ports may have lost their P_Keys with the link, so they are given them again.
Task<> PortProgrammer::await_reset_links() {
    std::vector<PortRef> hosts = std::exchange(reset_links_, {});
    if (hosts.empty()) co_return;
    const Instant deadline = context_.loop.now() + patience_with_reset_links;
    co_await for_each_concurrently(hosts, steps_at_once,
                                   [this, deadline](PortRef host) { return await_link(host, deadline); });
    std::erase_if(hosts, [this](PortRef host) { return fabric_[host].info.state != PortState::init; });
    std::vector<PortRef> far_ends;
    far_ends.reserve(hosts.size());
    for (const PortRef host : hosts) far_ends.push_back(fabric_.topology[host].peer);
    for (const PortRef peer : far_ends)
        if (fabric_.topology[peer].end_port && std::ranges::count(hosts, peer) == 0) hosts.push_back(peer);
    co_await program_pkeys(context_, hosts);
    co_await program_enforcement(context_, far_ends);
}

Task<> PortProgrammer::await_link(PortRef host, Instant deadline) {
    const PortRef peer = fabric_.topology[host].peer;
    const PortRef near_end = host == fabric_.own ? host : peer;
    for (Duration pause = 1ms; context_.loop.now() < deadline && context_.is_usable(near_end);
         pause = std::min(2 * pause, longest_link_poll)) {
        co_await sleep_for(context_.loop, pause);
        const auto now =
            co_await context_.smps.get<PortInfo>(fabric_.target_of(near_end), fabric_.port_info_modifier(near_end));
        if (!now) co_return;
        if (now->state != PortState::init) continue;
        for (const PortRef end : {host, peer}) fabric_.edit(end).info.state = PortState::init;
        co_return;
    }
}

Task<> PortProgrammer::write_settings(PortRef port) {
    if (!context_.is_usable(port)) co_return;
    const PortInfo now = fabric_[port].info;
    PortInfo info = wanted(port);
    if (info == now.unchanged()) co_return;

    if (fabric_.topology[port].end_port && (info.sm_lid != now.sm_lid || info.lid != now.lid))
        fabric_.reregister.insert(fabric_.topology[port].end_port);
    if (needs_new_link(port, info))
        co_await reset_link(port, info);
    else
        co_await write(port, info);
}

// An adapter is known to take a new MTU or VL count only together with PortState Down.
bool PortProgrammer::needs_new_link(PortRef port, const PortInfo& wanted) const {
    const PortInfo& now = fabric_[port].info;
    const Port& known = fabric_.topology[port];
    if (!known.end_port || !known.peer || !changes_link(now, wanted)) return false;
    // One that does not show these back, and has not been reset since, must not lose its link again and again.
    const auto tried = links_set_to_.find(known.end_port);
    return tried == links_set_to_.end() || now.lid != wanted.lid ||
           tried->second != std::pair(wanted.neighbour_mtu, wanted.operational_vls);
}

Task<> PortProgrammer::reset_link(PortRef port, PortInfo wanted) {
    const PortRef peer = fabric_.topology[port].peer;
    wanted.state = PortState::down;
    const bool is_done = co_await write(port, wanted);
    context_.agenda.look_at({port == fabric_.own ? port.node : peer.node});
    if (!is_done) co_return;
    links_set_to_[fabric_.topology[port].end_port] = {wanted.neighbour_mtu, wanted.operational_vls};
    reset_links_.push_back(port);
    fabric_.edit(port).info.state = PortState::down;
    fabric_.reregister.insert(fabric_.topology[port].end_port);
    fabric_.forget_tables(port);
    fabric_.doubt_pkeys(peer);
    fabric_.edit(peer).tables.reset();
}

// Ports in Init get their SL as they are armed.
Task<> PortProgrammer::follow_routed_levels() {
    const bool are_routed = context_.routes->lanes->prescribes_levels();
    if (!std::exchange(levels_may_differ_, are_routed) && !are_routed) co_return;
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const EndPortId id : topology.end_ports()) {
        const PortRef port = topology[id].at;
        const PortInfo& info = fabric_[port].info;
        if (topology[id].present && topology[id].lid != Lid{} && info.sm_sl != master_sm_sl(context_, id) &&
            (info.state > PortState::init || port.port == management_port))
            ports.push_back(port);
    }
    co_await for_each_concurrently(ports, steps_at_once, [this](PortRef port) { return write_settings(port); });
}

Task<> PortProgrammer::bring_up(std::vector<PortRef> ports, Tables tables) {
    if (tables == Tables::must_be_final) co_await follow_routed_levels();
    std::erase_if(ports, [&](PortRef port) {
        const PortRef peer = fabric_.topology[port].peer;
        return !is_ready(port, tables) || (peer && !is_ready(peer, tables));
    });
    co_await for_each_concurrently(ports, steps_at_once, [this](PortRef port) { return arm(port); });
    co_await for_each_concurrently(ports, steps_at_once, [this](PortRef port) { return activate(port); });
}

Task<> PortProgrammer::arm(PortRef port) {
    if (!may_write(port)) co_return;
    // Timers can ride along with the new state. The MTU and the lanes must be in place before it.
    if (fabric_[port].info.state != PortState::init || changes_link(fabric_[port].info, wanted(port)))
        co_await write_settings(port);
    if (!may_write(port) || fabric_[port].info.state != PortState::init) co_return;
    PortInfo info = wanted(port);
    info.state = PortState::armed;
    co_await write(port, info);
}

Task<> PortProgrammer::activate(PortRef port) {
    const PortRef peer = fabric_.topology[port].peer;
    if (!may_write(port) || fabric_[port].info.state != PortState::armed) co_return;
    if (peer && fabric_[peer].info.state < PortState::armed) co_return;
    PortInfo info = wanted(port);
    info.state = PortState::active;
    info.client_reregister = must_reregister(port);
    const bool is_done = co_await write(port, info);
    if (!is_done) co_return;
    fabric_.reregister.erase(fabric_.topology[port].end_port);
    links_set_to_.erase(fabric_.topology[port].end_port);
}

bool PortProgrammer::must_reregister(PortRef port) const {
    return !context_.config->no_client_reregistration && fabric_.reregister.contains(fabric_.topology[port].end_port) &&
           fabric_.capabilities(port).has(wire::Capability::client_reregister);
}

Task<> PortProgrammer::request_reregistration() {
    std::vector<PortRef> ports;
    std::erase_if(fabric_.reregister, [&](EndPortId id) {
        const PortRef port = fabric_.topology[id].at;
        if (!fabric_.is_present(port) || !must_reregister(port)) return true;
        ports.push_back(port);
        return false;
    });
    co_await for_each_concurrently(ports, steps_at_once, [this](PortRef port) { return reregister(port); });
}

Task<> PortProgrammer::reregister(PortRef port) {
    if (!context_.is_usable(port) || !is_ready(port, Tables::may_be_old) ||
        fabric_[port].info.state != PortState::active)
        co_return;
    PortInfo info = wanted(port);
    info.client_reregister = true;
    if (co_await write(port, info)) fabric_.reregister.erase(fabric_.topology[port].end_port);
}

Task<bool> PortProgrammer::write(PortRef port, PortInfo wanted) {
    const Target target = fabric_.target_of(port);
    const Instant sent = context_.loop.now();
    auto reply = co_await context_.smps.set(target, wanted, fabric_.port_info_modifier(port));
    if (reply.failure.kind == Failure::Kind::refusal) co_return co_await look_again(port, wanted.state, reply.failure);
    const bool is_end_port = static_cast<bool>(fabric_.topology[port].end_port);
    if (reply && is_end_port && reply->lid != wanted.lid) reply.failure = {Failure::Kind::nonsense};
    if (reply && reply->state < wanted.state && reply->state == fabric_[port].info.state)
        co_return co_await look_again(port, wanted.state, Failure{Failure::Kind::nonsense});
    if (!reply) {
        context_.failed(target, reply.failure, "take its port settings");
        co_return false;
    }

    // What was accepted counts as written, since some devices do not show every setting back.
    keep_enabled_rates(fabric_[port].info, reply.value);
    apply_settings(context_, port, reply.value);
    reply.value.sm_sl = wanted.sm_sl;  // the routing may have changed meanwhile
    reply.value.client_reregister = false;
    if (wanted.client_reregister) fabric_.edit(port).asked_to_reregister = sent;
    const PortState expected = wanted.state == PortState::no_change ? fabric_[port].info.state : wanted.state;
    // An Armed port goes Active by itself when traffic arrives.
    if (reply->state < expected && port.port != management_port) {
        context_.agenda.look_at({target.via});
        reply.value.state = fabric_[port].info.state;
    }
    fabric_.store(port, *reply);
    co_return true;
}

// A refusal is usually no fault: a retry asks for the state that the lost try has brought, or the link has just
// bounced.
Task<bool> PortProgrammer::look_again(PortRef port, PortState wanted, Failure refusal) {
    const Target target = fabric_.target_of(port);
    const PortState believed = fabric_[port].info.state;
    auto now = co_await context_.smps.get<PortInfo>(target, fabric_.port_info_modifier(port));
    if (now && wanted >= PortState::armed && now->state >= wanted && now->link_is_up()) {
        apply_settings(context_, port, now.value);
        fabric_.store(port, *now);
        co_return true;
    }
    if (now && now->state != believed) {
        context_.agenda.look_at({target.via});
    } else if (!now || fabric_.topology[port].end_port) {
        context_.failed(target, now ? refusal : now.failure, "take its port settings");
    } else {
        // One port must not stop the work on its whole switch.
        context_.failed(beyond(port), refusal, "take its port settings", fabric_.topology.name(port));
    }
    co_return false;
}

}  // namespace weft
