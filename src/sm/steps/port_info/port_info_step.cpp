#include "sm/steps/port_info/port_info_step.hpp"

#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {
namespace {

using wire::PortInfo;
using wire::PortState;

constexpr Duration longest_link_reset = 10s;
constexpr Duration longest_link_poll = 100ms;

bool changes_link(const PortInfo& now, const PortInfo& wanted) {
    return now.neighbour_mtu != wanted.neighbour_mtu || now.operational_vls != wanted.operational_vls;
}

// Some devices do not show these back, so the reply to a later Set must not overwrite what an earlier one recorded.
void keep_enabled_rates(const PortInfo& known, PortInfo& reply) {
    reply.widths_enabled = known.widths_enabled;
    reply.speeds_enabled = known.speeds_enabled;
    reply.extended_speeds_enabled = known.extended_speeds_enabled;
}

// Whether `read` shows the wanted settings. Widths and speeds do not count, since operators pin them by hand.
bool has_its_settings(const Subnet& subnet, PortRef port, const PortInfo& read) {
    PortInfo wanted = read.unchanged();
    apply_settings(subnet, port, wanted);
    return wanted.unchanged() == read.unchanged();
}

}  // namespace

PortInfo PortInfoStep::wanted(PortRef port) const {
    PortInfo info = fabric_[port].info.unchanged();
    apply_settings(subnet_, port, info);
    return info;
}

// Whether the port's LID and its switch's LFT are acknowledged.
bool PortInfoStep::is_ready(PortRef port, LftAge lfts) const {
    const Topology& topology = fabric_.topology;
    const SwitchId id = topology[port.node].switch_id;
    const EndPort& holder = topology[id ? topology[id].management : topology[port].end_port];
    const bool lft_is_loaded =
        !id || lfts == LftAge::may_be_old ||
        (fabric_.lft_knowledge[id].current && fabric_.lfts[id].shares_with(wanted_.routes->tables[id]));
    return holder.lid != Lid{} && fabric_[holder.at].info.lid == holder.lid && lft_is_loaded;
}

bool PortInfoStep::may_write(PortRef port) const {
    const PortRef peer = fabric_.topology[port].peer;
    if (!devices_.is_usable(port) || !pkeys_.is_sure_of(port)) return false;
    if (bounced_.contains(port) || bounced_.contains(peer)) return false;
    if (!peer) return true;
    // A silent far end must not keep a switch from enforcing partitions on a link that is at work.
    if (fabric_[port].info.state == PortState::active && !changes_link(fabric_[port].info, wanted(port))) return true;
    return devices_.is_usable(peer) && pkeys_.is_sure_of(peer) && !devices_.quarantine.holds(beyond(port)) &&
           !devices_.quarantine.holds(beyond(peer));
}

Task<> PortInfoStep::prepare_ports(const DirtyPorts& ports) {
    const std::vector<PortRef>& end_ports = ports.end_ports;
    reset_links_.clear();
    if (!end_ports.empty()) co_await write_settings(end_ports.front());
    // Nothing can be reached while the manager's own link is down.
    if (std::ranges::count(reset_links_, fabric_.own) > 0) co_await await_reset_links();
    co_await for_each_concurrently(end_ports, ports_at_once, [this](PortRef port) { return write_settings(port); });
    // Later, a repair must not wait for a host: the trap of its return brings another pass.
    if (!subnet_.progress.subnet_is_up) co_await await_reset_links();
}

// The ports may have lost their P_Keys with the link, so they are given them again.
Task<> PortInfoStep::await_reset_links() {
    std::vector<PortRef> hosts = std::exchange(reset_links_, {});
    if (hosts.empty()) co_return;
    const Instant deadline = loop_.now() + longest_link_reset;
    co_await for_each_concurrently(hosts, ports_at_once,
                                   [this, deadline](PortRef host) { return await_link(host, deadline); });
    std::erase_if(hosts, [this](PortRef host) { return fabric_[host].info.state != PortState::init; });
    std::vector<PortRef> far_ends;
    far_ends.reserve(hosts.size());
    for (const PortRef host : hosts) far_ends.push_back(fabric_.topology[host].peer);
    for (const PortRef peer : far_ends)
        if (fabric_.topology[peer].end_port && std::ranges::count(hosts, peer) == 0) hosts.push_back(peer);
    const DirtyPorts ports{std::move(hosts), std::move(far_ends)};
    co_await pkeys_.prepare_ports(ports);
}

Task<> PortInfoStep::await_link(PortRef host, Instant deadline) {
    const PortRef peer = fabric_.topology[host].peer;
    const PortRef near_end = host == fabric_.own ? host : peer;
    for (Duration pause = 1ms; loop_.now() < deadline && devices_.is_usable(near_end);
         pause = std::min(2 * pause, longest_link_poll)) {
        co_await sleep_for(loop_, pause);
        const auto now =
            co_await devices_.get<PortInfo>(fabric_.target_of(near_end), fabric_.port_info_modifier(near_end));
        if (!now) co_return;
        if (now->state != PortState::init) continue;
        for (const PortRef end : {host, peer}) fabric_.edit(end).info.state = PortState::init;
        co_return;
    }
}

Task<> PortInfoStep::write_settings(PortRef port) {
    if (!devices_.is_usable(port)) co_return;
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
bool PortInfoStep::needs_new_link(PortRef port, const PortInfo& wanted) const {
    const PortInfo& now = fabric_[port].info;
    const Port& known = fabric_.topology[port];
    if (!known.end_port || !known.peer || !changes_link(now, wanted)) return false;
    // One that does not show these back, and has not been reset since, must not lose its link again and again.
    const auto tried = links_set_to_.find(known.end_port);
    return tried == links_set_to_.end() || now.lid != wanted.lid ||
           tried->second != std::pair(wanted.neighbour_mtu, wanted.operational_vls);
}

Task<> PortInfoStep::reset_link(PortRef port, PortInfo wanted) {
    const PortRef peer = fabric_.topology[port].peer;
    wanted.state = PortState::down;
    const bool is_done = co_await write(port, wanted);
    agenda_.look_at({port == fabric_.own ? port.node : peer.node});
    if (!is_done) co_return;
    links_set_to_[fabric_.topology[port].end_port] = {wanted.neighbour_mtu, wanted.operational_vls};
    reset_links_.push_back(port);
    fabric_.edit(port).info.state = PortState::down;
    fabric_.reregister.insert(fabric_.topology[port].end_port);
    fabric_.forget_tables(port);
    fabric_.doubt_pkeys(peer);
    fabric_.edit(peer).tables.reset();
}

// On several VLs, the SL on which a port reaches the SA follows from the routes. Ports in Init get it as they are
// armed.
Task<> PortInfoStep::update_master_sm_sls() {
    const bool are_routed = wanted_.routes->vls->prescribes_sls();
    if (!std::exchange(sls_may_differ_, are_routed) && !are_routed) co_return;
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ports;
    for (const EndPortId id : topology.end_ports()) {
        const PortRef port = topology[id].at;
        const PortInfo& info = fabric_[port].info;
        if (topology[id].present && topology[id].lid != Lid{} && info.sm_sl != master_sm_sl(subnet_, id) &&
            (info.state > PortState::init || port.port == management_port))
            ports.push_back(port);
    }
    co_await for_each_concurrently(ports, ports_at_once, [this](PortRef port) { return write_settings(port); });
}

std::vector<PortRef> PortInfoStep::unused_cables() const {
    const Topology& topology = fabric_.topology;
    const auto is_unused = [&](PortRef port) {
        const SwitchId id = topology[port.node].switch_id;
        if (!id || !fabric_.lft_knowledge[id].current) return false;
        if (!fabric_.is_live(id)) return fabric_.lfts[id].shares_with(wanted_.routes->tables[id]);
        return !fabric_.forwards_to({id, port.port});
    };
    std::vector<PortRef> ports = dirty_linked_ports(fabric_);
    std::erase_if(ports, [&](PortRef port) {
        const PortRef peer = topology[port].peer;
        return fabric_[port].info.state == wire::PortState::active || !peer || !is_unused(port) || !is_unused(peer);
    });
    return ports;
}

Task<> PortInfoStep::open_unused_cables() { return make_active(unused_cables(), LftAge::may_be_old); }

Task<> PortInfoStep::bring_up() {
    co_await make_active(dirty_linked_ports(fabric_), LftAge::must_be_final);
    co_await request_reregistration();
}

Task<> PortInfoStep::make_active(std::vector<PortRef> ports, LftAge lfts) {
    if (lfts == LftAge::must_be_final) co_await update_master_sm_sls();
    std::erase_if(ports, [&](PortRef port) {
        const PortRef peer = fabric_.topology[port].peer;
        return !is_ready(port, lfts) || (peer && !is_ready(peer, lfts));
    });
    co_await for_each_concurrently(ports, ports_at_once, [this](PortRef port) { return arm(port); });
    co_await for_each_concurrently(ports, ports_at_once, [this](PortRef port) { return activate(port); });
}

Task<> PortInfoStep::arm(PortRef port) {
    if (!may_write(port)) co_return;
    // Timers can ride along with the new state. The MTU and the VLs must be in place before it.
    if (fabric_[port].info.state != PortState::init || changes_link(fabric_[port].info, wanted(port)))
        co_await write_settings(port);
    if (!may_write(port) || fabric_[port].info.state != PortState::init) co_return;
    PortInfo info = wanted(port);
    info.state = PortState::armed;
    co_await write(port, info);
}

Task<> PortInfoStep::activate(PortRef port) {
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

bool PortInfoStep::must_reregister(PortRef port) const {
    return !wanted_.config->no_client_reregistration && fabric_.reregister.contains(fabric_.topology[port].end_port) &&
           fabric_.capabilities(port).has(wire::Capability::client_reregister);
}

Task<> PortInfoStep::request_reregistration() {
    std::vector<PortRef> ports;
    std::erase_if(fabric_.reregister, [&](EndPortId id) {
        const PortRef port = fabric_.topology[id].at;
        if (!fabric_.is_present(port) || !must_reregister(port)) return true;
        ports.push_back(port);
        return false;
    });
    co_await for_each_concurrently(ports, ports_at_once, [this](PortRef port) { return reregister(port); });
}

Task<> PortInfoStep::reregister(PortRef port) {
    if (!devices_.is_usable(port) || !is_ready(port, LftAge::may_be_old) ||
        fabric_[port].info.state != PortState::active)
        co_return;
    PortInfo info = wanted(port);
    info.client_reregister = true;
    const bool is_done = co_await write(port, info);
    if (is_done) fabric_.reregister.erase(fabric_.topology[port].end_port);
}

Task<bool> PortInfoStep::write(PortRef port, PortInfo wanted) {
    const Target target = fabric_.target_of(port);
    const Instant sent = loop_.now();
    auto reply = co_await devices_.set(target, wanted, fabric_.port_info_modifier(port));
    if (reply.failure.kind == Failure::Kind::refusal) co_return co_await look_again(port, wanted.state, reply.failure);
    const bool is_end_port = static_cast<bool>(fabric_.topology[port].end_port);
    if (reply && is_end_port && reply->lid != wanted.lid) reply.failure = {Failure::Kind::nonsense};
    if (reply && reply->state < wanted.state && reply->state == fabric_[port].info.state)
        co_return co_await look_again(port, wanted.state, Failure{Failure::Kind::nonsense});
    if (!reply) {
        devices_.failed(target, reply.failure, "take its port settings");
        co_return false;
    }

    // What was accepted counts as written, since some devices do not show every setting back.
    keep_enabled_rates(fabric_[port].info, reply.value);
    apply_settings(subnet_, port, reply.value);
    reply.value.sm_sl = wanted.sm_sl;  // the routing may have changed meanwhile
    reply.value.client_reregister = false;
    if (wanted.client_reregister) fabric_.edit(port).asked_to_reregister = sent;
    const PortState expected = wanted.state == PortState::no_change ? fabric_[port].info.state : wanted.state;
    // An Armed port goes Active by itself when traffic arrives.
    if (reply->state < expected && port.port != management_port) {
        note_bounce(port);
        reply.value.state = fabric_[port].info.state;
    }
    fabric_.store(port, *reply);
    co_return true;
}

void PortInfoStep::note_bounce(PortRef port) {
    bounced_.insert(port);
    agenda_.look_at({fabric_.target_of(port).via});
}

// A refused Set is usually no fault. Either it was a retry, and the first try had already changed the PortState, or the
// link has just bounced. So the port is read again before it is blamed.
Task<bool> PortInfoStep::look_again(PortRef port, PortState wanted, Failure refusal) {
    const Target target = fabric_.target_of(port);
    const PortState believed = fabric_[port].info.state;
    auto now = co_await devices_.get<PortInfo>(target, fabric_.port_info_modifier(port));
    if (now && wanted >= PortState::armed && now->state >= wanted && now->link_is_up()) {
        apply_settings(subnet_, port, now.value);
        fabric_.store(port, *now);
        co_return true;
    }
    if (now && now->state != believed) {
        note_bounce(port);
    } else if (!now || fabric_.topology[port].end_port) {
        devices_.failed(target, now ? refusal : now.failure, "take its port settings");
    } else {
        // One port must not stop the work on its whole switch.
        devices_.failed(beyond(port), refusal, "take its port settings", fabric_.topology.name(port));
    }
    co_return false;
}

std::string_view PortInfoStep::lacked_by(PortRef port) {
    const Port& known = fabric_.topology[port];
    if (!known.end_port && (!known.peer || known.held_out)) return {};
    return wanted(port) == fabric_[port].info.unchanged() ? "" : "port settings";
}

Task<> PortInfoStep::audit_port(NodeAudit& audit, PortRef port) {
    const auto completed = [this, port](const PortInfo& read) {
        return devices_.echoes.completed(port.node, read, fabric_[port].info);
    };
    // A link that has changed is discovery's business, and a port that is not in use has been given nothing.
    const auto is_right = [&](const PortInfo& read) {
        return read.state != fabric_[port].info.state || !has_its_settings(subnet_, port, fabric_[port].info) ||
               has_its_settings(subnet_, port, completed(read));
    };
    const auto wrong = co_await audit.read_if_wrong<PortInfo>(port, fabric_.port_info_modifier(port), is_right);
    if (!wrong) co_return;
    fabric_.store(port, completed(*wrong));
    audit.note("PortInfo", port);
}

}  // namespace weft::sm
