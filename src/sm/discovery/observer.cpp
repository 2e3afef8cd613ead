#include "sm/discovery/observer.hpp"

#include "sm/state/loose_ends.hpp"
#include "sm/steps/port_info/port_settings.hpp"

namespace weft::sm {
namespace {

using wire::PortInfo;
using wire::PortState;
using wire::SwitchInfo;

constexpr unsigned most_route_repairs = 300;  // above the cables of any one switch

std::vector<PortRef> external_ports(const Topology& topology, NodeId node) {
    std::vector<PortRef> ports;
    for (const PortNum port : topology[node].external_ports()) ports.push_back({node, port});
    return ports;
}

}  // namespace

Task<bool> Observer::find_own_port() {
    const bool identified = co_await prober_.identify_own_port();
    if (!identified) co_return false;
    if (fabric_.topology[fabric_.own.node].is_switch())
        add({Job::Kind::explore, {fabric_.own.node}});
    else
        agenda_.look_at({fabric_.own.node});
    co_return true;
}

Task<> Observer::observe_in_part(std::function<bool(PortRef)> may_wait) {
    may_wait_ = std::move(may_wait);
    co_await observe();
    may_wait_ = nullptr;
}

// It is the rest of the same observation, so what that has read is not read again.
Task<> Observer::read_postponed() {
    if (!has_postponed()) co_return;
    for (const NodeId node : postponed_) add({Job::Kind::resume, {node}});
    co_await work_off_jobs();
    end_observation();
}

void Observer::end_observation() {
    postponed_.clear();
    scanned_.take();
    probed_ = {};
}

Task<> Observer::observe() {
    if (has_postponed()) {
        // Only one way to each switch is known so far, and it may have broken since.
        for (const NodeId node : postponed_) add({Job::Kind::check_route, {node}});
        co_await work_off_jobs();
        co_await read_postponed();
    }
    const Agenda::Items items = agenda_.take();
    for (const SwitchId id : items.abandoned) abandon(id);
    for (const Target target : items.revived) revive(target);
    // Directed routes keep off faulty switches, and there may be more or fewer of those now.
    if (!items.revived.empty() || (!items.routes.empty() && !devices_.quarantine.faulty().empty()))
        editor_.recompute_directed_routes();
    for (const Target target : items.routes) add({Job::Kind::check_route, target});
    for (const Target target : items.devices) add_device(target);
    if (items.everything) add_everything();
    co_await work_off_jobs();
    if (!has_postponed()) end_observation();
}

Task<> Observer::work_off_jobs() {
    while (!jobs_.empty()) {
        co_await run_jobs();
        const std::vector<PortRef> cables = std::exchange(touched_cables_, {});
        co_await for_each_concurrently(cables, ports_at_once, [this](PortRef end) { return settle_cable(end); });
    }
    if (std::exchange(found_trunks_, false)) editor_.recompute_directed_routes();
    co_await read_tables_at_silent_ends();
}

// Only the LFT of the switch in front of it says which LIDs a silent device uses. That must be known before LIDs are
// handed out, which is before the other LFTs are read.
Task<> Observer::read_tables_at_silent_ends() {
    std::vector<SwitchId> switches;
    for (const NodeId node : scanned_.ids()) {
        const SwitchId id = fabric_.topology[node].switch_id;
        if (!id || fabric_.lfts[id].block_count() > 0 || !devices_.is_usable(id)) continue;
        const auto is_silent = [&](PortRef port) { return is_silent_end(fabric_, {id, port.port}); };
        if (std::ranges::any_of(external_ports(fabric_.topology, node), is_silent)) switches.push_back(id);
    }
    co_await for_each_concurrently(switches, switches_at_once, [this](SwitchId id) { return read_table(id); });
}

// A failure is ignored here: the LFT step reads the table again, and reports it.
Task<> Observer::read_table(SwitchId id) {
    const Lid top = std::min(fabric_.switch_info(id).lft_top, Lid{fabric_.topology[id].lft_capacity - 1});
    if (top == Lid{}) co_return;
    Lft table(top);
    for (std::size_t index = 0; index < table.block_count(); ++index) {
        const auto block = co_await devices_.get<wire::LftBlock>(fabric_.target_of(id), index);
        if (!block) co_return;
        table.set_block(index, block->ports);
    }
    fabric_.lfts[id] = table;
}

void Observer::revive(Target target) {
    devices_.quarantine.release(target);
    if (!target.via || target.exit != management_port) return;
    // While this switch was silent, its hosts' traps could not be followed up.
    for (const PortRef port : external_ports(fabric_.topology, target.via))
        if (fabric_.topology[port].peer && fabric_.topology[port].delivers_to) add_device(beyond(port));
}

void Observer::abandon(SwitchId id) {
    const NodeId node = fabric_.topology[id].node;
    reporter_.warn({node},
                   {"E1113",
                    fmt::format("Switch {} takes no new routes, and its old ones could now loop. It is set aside, "
                                "with its hosts.",
                                fabric_.topology.name(id)),
                    "It is taken back when it answers. Check its M_Key if it has one; otherwise restart that switch."});
    editor_.set_aside_switch(node);
}

void Observer::add(Job job) {
    const bool scans = job.kind == Job::Kind::explore || job.kind == Job::Kind::rescan;
    if (scans && !scanned_.insert(job.target.via) && job.kind == Job::Kind::rescan) return;
    jobs_.push_back(job);
    if (working_ < ports_at_once) idle_.ring();
}

void Observer::add_device(Target target) {
    const bool is_node = target.exit == management_port;
    add({is_node ? Job::Kind::rescan : Job::Kind::probe, target});
}

void Observer::add_everything() {
    const Topology& topology = fabric_.topology;
    for (const EndPortId id : topology.end_ports())
        if (fabric_.is_present(topology[id].at)) add_device(fabric_.target_of(topology[id].at));
}

Task<> Observer::run_jobs() {
    std::vector<Task<>> workers;
    while (true) {
        std::erase_if(workers, [](const Task<>& worker) { return worker.done(); });
        while (!jobs_.empty() && working_ < ports_at_once) workers.push_back(work());
        if (working_ == 0) co_return;
        co_await idle_.wait();
    }
}

Task<> Observer::work() {
    ++working_;
    while (!jobs_.empty()) {
        const Job job = jobs_.front();
        jobs_.pop_front();
        const PortRef at{job.target.via, job.target.exit};
        if (job.kind == Job::Kind::probe) {
            co_await probe(at, job.effort);
        } else if (job.kind == Job::Kind::resume) {
            co_await resume(at.node);
        } else if (job.kind != Job::Kind::check_route) {
            co_await scan(at.node, job.kind == Job::Kind::explore);
        } else {
            const bool has_dead_cable = co_await mend_route(job.target);
            if (!has_dead_cable) continue;
            // A dead cable on the route was the cause, not the device.
            devices_.quarantine.forget(job.target);
            agenda_.revive(job.target);
        }
    }
    if (--working_ == 0) idle_.ring();
}

// Reads the ports along the directed route, nearest first, so that no request is sent into a dead cable and no timeout
// is waited for. Each dead cable leads to another route, which is checked in turn, so one trap reveals all the cables
// of a dead switch. Returns whether a cable was found dead.
Task<bool> Observer::mend_route(Target target) {
    bool mended = false;
    for (unsigned round = 0; round < most_route_repairs; ++round) {
        const auto exits = devices_.directed_routes.exits_to(target);
        if (!exits) break;
        bool cut = false;
        for (const PortRef exit : *exits) {
            if (!devices_.is_usable(exit)) break;
            const auto reply = co_await devices_.get<PortInfo>(Target{exit.node}, fabric_.port_info_modifier(exit));
            if (!fabric_.is_present(exit)) {
                cut = true;
            } else if (!reply) {
                cut = devices_.directed_routes.exits_to(target) != exits;
                if (!cut) devices_.failed({exit.node}, reply.failure, "report on a port");
            } else if (reply->state != fabric_[exit].info.state) {
                cut = !reply->link_is_up();
                take_port(exit, *reply, Effort::hasty);
                add_device({exit.node});
            }
            if (cut || !reply) break;
        }
        if (!cut) break;
        mended = true;
    }
    co_return mended;
}

Task<> Observer::scan(NodeId node, bool is_new) {
    const PortRef self{node, management_port};
    if (!fabric_.topology[node].is_switch()) {
        co_await read_own_port();
        co_return;
    }
    // It may have been found, lost and found again within one observation.
    if (is_new)
        for (const PortRef port : external_ports(fabric_.topology, node))
            if (!fabric_.topology[port].peer) probed_.erase(port);
    if (!is_new) co_await mend_route({node});
    if (!devices_.is_usable(self)) co_return;
    // Both ends report a dead cable, and the second trap need not cost another pass. But a cable that has been probed
    // in this one may have changed since.
    const auto is_probed = [&](PortRef port) { return probed_.contains(port); };
    if (!is_new && std::ranges::none_of(external_ports(fabric_.topology, node), is_probed)) agenda_.withdraw({node});
    const Task<> checking = check_identity(node, is_new);
    const Failure failure = co_await read_switch(node, is_new);
    co_await checking;
    if (failure.kind == Failure::Kind::none || !fabric_.is_present(self)) co_return;
    if (!is_new || self == fabric_.own) {
        devices_.failed({node}, failure, "report on its ports");
        co_return;
    }
    // Too little is known of it to route through it.
    const std::string name = fabric_.topology.name(node);
    for (const PortRef neighbour : editor_.remove_switch(node))
        devices_.failed(beyond(neighbour), failure, "report on its ports", fabric_.placed(name, neighbour));
}

// A cable that is moved between two looks is in Init both times, and the route then ends at another switch.
Task<> Observer::check_identity(NodeId node, bool is_new) {
    if (is_new) co_return;
    const auto info = co_await devices_.get<wire::NodeInfo>(Target{node}, 0, Effort::hasty);
    if (!info) co_return;
    if (info->node_guid == fabric_.topology[node].guid) {
        prober_.note_system_guid(node, info->system_guid);
        co_return;
    }
    for (const PortRef exit : devices_.directed_routes.exits_to({node}).value_or(std::vector<PortRef>{}))
        agenda_.look_at(beyond(exit));
}

Task<Failure> Observer::read_switch(NodeId node, bool is_new) {
    const Target target{node};
    const PortRef self{node, management_port};
    Scheduler& smps = devices_.smps;

    const Task<> naming = prober_.read_description(node);
    auto info = co_await smps.get<SwitchInfo>(target);
    co_await naming;
    if (!info) co_return info.failure;
    if (!fabric_.is_present(self) || !accept_capacity(node, *info)) co_return Failure{};
    if (is_new) unclaimed_.insert(node);
    if (info->port_state_changed && unclaimed_.contains(node)) {
        unconfirmed_.insert(node);
    } else if (info->port_state_changed) {
        // Clear the flag before reading the ports, so that a change during the read raises it again.
        const auto cleared = co_await smps.set(target, *info, 0, Effort::eager);
        if (!cleared) co_return cleared.failure;
        look_again_after_stray_clear(node);
    }

    auto management = co_await smps.get<PortInfo>(target, fabric_.port_info_modifier(self));
    // The extended speeds show only to a request that asks for them, which needs the port's CapabilityMask.
    if (management && is_new && info->enhanced_port0 && management->extended_speed_active == 0 &&
        management->capabilities().has(wire::Capability::extended_speeds))
        management = co_await smps.get<PortInfo>(target, port_info_modifier(self.port, management->capabilities()));
    if (!management) co_return management.failure;
    if (!fabric_.is_present(self)) co_return Failure{};

    const SwitchId id = fabric_.topology[node].switch_id;
    const PortInfo before = fabric_[self].info;
    const bool as_we_left_it = info->lft_top == fabric_.switch_info(id).lft_top && management->lid == before.lid &&
                               management->sm_lid == before.sm_lid;
    if (!is_new && !as_we_left_it) note_foreign_state(node, *info, *management);
    if (is_new || !as_we_left_it) fabric_.forget_tables(self);
    if ((is_new || !as_we_left_it) && info->enhanced_port0) fabric_.reregister.insert(fabric_.topology[self].end_port);

    const bool has_changed = std::exchange(info.value.port_state_changed, false);
    fabric_.records[node].edit().switch_info = *info;
    fabric_.store(self, *management);
    editor_.topology().edit(id).enhanced_port0 = info->enhanced_port0;
    editor_.topology().edit(id).mft_capacity = std::min<std::uint16_t>(info->mft_capacity, 0x3FFF);
    if (is_new) editor_.topology().edit(node).ports[management_port].link = management_traits(*management, *info);
    fabric_.dirty.insert(node);

    std::vector<PortRef> ports = external_ports(fabric_.topology, node);
    if (may_wait_ && is_new && !has_changed && std::erase_if(ports, may_wait_) > 0) postponed_.push_back(node);
    const Task<Failure> reading = read_ports(std::move(ports), is_new ? Effort::full : Effort::hasty);
    co_return co_await reading;
}

// A late copy of the Set that cleared PortStateChange could clear it again, and so hide a newer change from the polls.
void Observer::look_again_after_stray_clear(NodeId node) {
    const auto until = devices_.smps.unsettled_until<SwitchInfo>(Target{node});
    if (!until) return;
    may_hide_a_change_.insert(node);
    second_look_.start_no_later_than(*until);
}

Task<> Observer::resume(NodeId node) {
    const PortRef self{node, management_port};
    if (!devices_.is_usable(self)) co_return;
    std::vector<PortRef> ports = external_ports(fabric_.topology, node);
    std::erase_if(ports, [this](PortRef port) { return !fabric_.is_unread(port); });
    const Task<Failure> reading = read_ports(std::move(ports), Effort::full);
    const Failure failure = co_await reading;
    if (failure.kind != Failure::Kind::none && fabric_.is_present(self))
        devices_.failed({node}, failure, "report on its ports");
}

Task<Failure> Observer::read_ports(std::vector<PortRef> ports, Effort effort) {
    Failure failure;
    co_await for_each_concurrently(ports, requests_per_device,
                                   [&](PortRef port) { return read_port(port, effort, failure); });
    co_return failure;
}

// A restart leaves LID and LinearFDBTop at 0. Any other value was written, by another manager or by a Set whose reply
// was lost.
void Observer::note_foreign_state(NodeId node, const SwitchInfo& info, const PortInfo& management) {
    const bool lost_top = info.lft_top == Lid{} && fabric_.records[node]->switch_info.lft_top != Lid{};
    const bool lost_lid = management.lid == Lid{} && fabric_[{node, management_port}].info.lid != Lid{};
    reporter_.note_change(fmt::format("switch {} {}", fabric_.topology.name(node),
                                      lost_top || lost_lid
                                          ? "lost its tables"
                                          : "holds another LID, SM LID or LinearFDBTop than it last acknowledged"));
}

bool Observer::accept_capacity(NodeId node, const SwitchInfo& info) {
    constexpr std::uint32_t most_lids = last_unicast_lid.value() + 1;
    const std::string name = fabric_.topology.name(node);
    if (info.lft_capacity < 2) {
        editor_.set_aside_switch(node);
        reporter_.warn({node},
                       {"W1110", fmt::format("Switch {} has no linear forwarding table, and is set aside.", name),
                        "Nothing can be routed through it. Check its firmware, or replace it."});
        return false;
    }
    if (info.lft_capacity > most_lids)
        reporter_.warn({node},
                       {"W1111",
                        fmt::format("Switch {} claims room for {} LIDs, but only {} exist. It is used for those.", name,
                                    info.lft_capacity, most_lids - 1),
                        "Check its firmware."});
    const SwitchId id = fabric_.topology[node].switch_id;
    editor_.topology().edit(id).lft_capacity = std::min<std::uint32_t>(info.lft_capacity, most_lids);
    return true;
}

// `effort` applies to the probe of what lies behind the port.
Task<> Observer::read_port(PortRef port, Effort effort, Failure& failure) {
    if (failure.kind != Failure::Kind::none) co_return;
    const auto reply = co_await devices_.get<PortInfo>(Target{port.node}, fabric_.port_info_modifier(port));
    if (!fabric_.is_present(port)) co_return;
    if (reply)
        take_port(port, *reply, effort);
    else if (reply.failure.kind == Failure::Kind::refusal)
        take_port(port, {.state = PortState::down}, effort);  // some switches count ports that they do not have
    else
        failure = reply.failure;
}

Task<> Observer::read_own_port() {
    const PortRef own = fabric_.own;
    const bool is_usable = co_await prober_.reread_own_adapter();
    if (!is_usable) co_return;
    const auto reply = co_await devices_.get<PortInfo>(Target{own.node}, fabric_.port_info_modifier(own));
    if (!reply) {
        devices_.failed({own.node}, reply.failure, "report on its port");
        co_return;
    }
    take_port(own, *reply, Effort::full);
    fabric_.store(own, *reply);
}

void Observer::take_port(PortRef port, const PortInfo& info, Effort effort) {
    const Topology& topology = fabric_.topology;
    const PortRef peer = topology[port].peer;
    const PortInfo before = fabric_[port].info;
    const wire::Capabilities device = fabric_.capabilities(port);
    if (peer && info.state == PortState::active && before.state == PortState::active &&
        info.active_rate(device) == before.active_rate(device))
        return;

    if (peer && (!info.link_is_up() || info.state < before.state)) note_flap(port);
    if (info.state < before.state || (info.state == PortState::init && before.state != PortState::init)) {
        // A port may reset its tables with its link.
        fabric_.doubt_pkeys(port);
        fabric_.edit(port).tables.reset();
    }
    fabric_.store(port, info);
    if (info.link_is_up()) {
        if (peer) note_new_rate(port, before.active_rate(device));
        fabric_.dirty.insert(port.node);
        if (info.state == PortState::init && before.state != PortState::init) devices_.quarantine.release(beyond(port));
        add({Job::Kind::probe, beyond(port), devices_.quarantine.remembers(beyond(port)) ? Effort::full : effort});
        return;
    }

    devices_.quarantine.forget(beyond(port));
    if (!peer) return;
    const bool trunk = topology[peer.node].is_switch();
    if (!devices_.is_flapping(port))
        reporter_.note_change(trunk ? fmt::format("{} to {} is down", topology.name(port), topology.name(peer))
                                    : fmt::format("{} left", fabric_.name(beyond(port))));
    editor_.remove_cable(port);
    // The far switch's trap may have been routed over this very cable.
    if (trunk) add_device({peer.node});
}

// A link can retrain so fast that it is never seen down.
void Observer::note_new_rate(PortRef port, std::optional<LinkRate> before) {
    const Topology& topology = fabric_.topology;
    const PortRef peer = topology[port].peer;
    const auto rate_at = [this](PortRef end) { return fabric_[end].info.active_rate(fabric_.capabilities(end)); };
    // Only the end that is read first notes it.
    if (const auto now = rate_at(port);
        now && before && now != before && now != rate_at(peer) && !devices_.is_flapping(port))
        reporter_.note_change(
            fmt::format("{} to {} now runs at {}", topology.name(port), topology.name(peer), to_string(*now)));
}

void Observer::note_flap(PortRef port) {
    const Topology& topology = fabric_.topology;
    const PortRef peer = topology[port].peer;
    // Both ends see each loss, and only the first to be read counts it.
    if (fabric_[peer].info.state <= PortState::init && fabric_[port].info.state > PortState::init &&
        scanned_.contains(peer.node))
        return;
    const auto hold = devices_.quarantine.note_flap(port, peer, loop_.now());
    if (!hold) return;
    fabric_.needs_plan = true;
    const bool trunk = topology[port.node].is_switch() && topology[peer.node].is_switch();
    const std::string action = fmt::format(
        " Unless hosts depend on it, it is held out of routing until it has stayed up for {}.", readable(*hold));
    reporter_.warn(beyond(std::min(port, peer)),
                   {"W1112",
                    fmt::format("The cable from {} to {} keeps losing its link.{}", topology.name(port),
                                topology.name(peer), trunk ? action : ""),
                    "Unless the device at one end was being restarted, reseat or replace that cable."});
}

Task<> Observer::probe(PortRef from, Effort effort) {
    if (!devices_.is_usable(from) || devices_.quarantine.holds(beyond(from)) || !probed_.insert(from).second) co_return;
    const Prober::Finding found = co_await prober_.probe(from, effort);
    if (!found.port) co_return;
    probed_.insert(found.port);
    touched_cables_.push_back(from);
    if (!fabric_.topology[found.port.node].is_switch()) co_return;
    found_trunks_ = true;
    add({found.is_new ? Job::Kind::explore : Job::Kind::rescan, {found.port.node}});
}

// Both ends have been read by now, though perhaps one of them before the link came up.
Task<> Observer::settle_cable(PortRef end) {
    const PortRef far = fabric_.topology[end].peer;
    for (const PortRef port : std::array{end, far}) {
        if (!far || fabric_.topology[end].peer != far) co_return;
        const PortState other = fabric_[port == end ? far : end].info.state;
        const bool stale = !fabric_[port].info.link_is_up() ||
                           (fabric_[port].info.state == PortState::active && other == PortState::init);
        if (!stale || !devices_.is_usable(port)) continue;
        const auto reply = co_await devices_.get<PortInfo>(fabric_.target_of(port), fabric_.port_info_modifier(port));
        if (fabric_.topology[end].peer != far) co_return;
        if (reply)
            fabric_.store(port, *reply);
        else
            devices_.failed(fabric_.target_of(port), reply.failure, "report on a port");
    }
    if (!fabric_[end].info.link_is_up() || !fabric_[far].info.link_is_up()) {
        editor_.remove_cable(end);
        co_return;
    }
    fabric_.dirty.insert(end.node);
    fabric_.dirty.insert(far.node);
    editor_.update_link_traits(end);
}

Task<bool> Observer::confirm_own_cable() {
    confirmed_ = true;
    if (!unclaimed_.empty() && fabric_.topology[fabric_.own].peer) co_await confirm_port(fabric_.own);
    co_return confirmed_;
}

Task<bool> Observer::confirm_new_switches() {
    co_await confirm_own_cable();
    co_await for_each_concurrently(unconfirmed_.ids(), switches_at_once,
                                   [this](NodeId node) { return confirm_switch(node); });
    unconfirmed_.take();
    unclaimed_.take();
    co_return confirmed_;
}

Task<> Observer::confirm_switch(NodeId node) {
    if (!devices_.is_usable({node, management_port})) co_return;
    // Another manager may have come and gone since it was read, and writing the old LinearFDBTop back would stop its
    // traffic.
    const auto now = co_await devices_.get<SwitchInfo>(Target{node});
    if (!now || now->lft_top != fabric_.records[node]->switch_info.lft_top) {
        confirmed_ = false;
        agenda_.look_at({node});
        co_return;
    }
    SwitchInfo info = fabric_.records[node]->switch_info;
    info.port_state_changed = true;
    // A switch may hold a LinearFDBTop that it would not accept.
    if (info.lft_top.value() >= info.lft_capacity) info.lft_top = Lid{info.lft_capacity - 1};
    const auto cleared = co_await devices_.set(Target{node}, info);
    if (!cleared) {
        devices_.failed({node}, cleared.failure, "clear its change flag");
        co_return;
    }
    fabric_.records[node].edit().switch_info.lft_top = info.lft_top;
    const std::vector<PortRef> ports = external_ports(fabric_.topology, node);
    co_await for_each_concurrently(ports, requests_per_device, [this](PortRef port) { return confirm_port(port); });
}

Task<> Observer::confirm_port(PortRef port) {
    const PortRef peer = fabric_.topology[port].peer;
    const PortState state = fabric_[port].info.state;
    bool same = true;
    if (!peer || state != PortState::init) {
        const auto reply = co_await devices_.get<PortInfo>(Target{port.node}, fabric_.port_info_modifier(port));
        same = reply ? reply->state == state : reply.failure.kind == Failure::Kind::refusal;
    } else if (port < peer || !unconfirmed_.contains(peer.node)) {
        // A cable that was moved would be in Init again, so only its far end can tell.
        const auto reply = co_await devices_.get<wire::NodeInfo>(beyond(port));
        same = reply && prober_.is_answer_of(*reply, peer);
    }
    if (same) co_return;
    confirmed_ = false;
    agenda_.look_at({port.node});
}

}  // namespace weft::sm
