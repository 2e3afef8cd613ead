#include "sm/discovery/poller.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t polls_at_once = 64;
// Hosts raise traps too, so a sweep looks at only some of them, in turn.
constexpr std::size_t end_ports_per_sweep = 256;

}  // namespace

void Poller::start_sweeps() {
    sweeping_ = sweep_for_ever();
    watching_ = watch_own_port();
}

void Poller::stop() {
    watching_ = {};
    sweeping_ = {};
    pinging_ = {};
    pings_.clear();
}

void Poller::sweep_soon() { sweep_alarm_.ring_at(swept_ + 1s); }

void Poller::ping_all() {
    for (const Target target : devices_.quarantine.take_due(Instant::max())) pings_.push_back(ping(target));
}

bool Poller::is_pinging() const { return !std::ranges::all_of(pings_, &Task<>::done); }

Task<> Poller::sweep_for_ever() {
    const Topology& topology = fabric_.topology;
    while (true) {
        if (wanted_.config->sweep_interval > 0s) sweep_alarm_.ring_after(wanted_.config->sweep_interval);
        co_await sweep_alarm_.wait();
        if (wanted_.config->sweep_interval == 0s && !wanted_.config->sweep_on_trap) continue;
        swept_ = loop_.now();
        if (wanted_.config->always_sweep_fully) {
            agenda_.look_at_everything();
            continue;
        }

        std::vector<EndPortId> ports;
        while (ports.size() < std::min(end_ports_per_sweep, topology.end_ports().size()))
            ports.emplace_back(next_end_port_++ % topology.end_ports().size());
        std::vector<SwitchId> switches;
        for (const SwitchId id : topology.switches()) switches.push_back(id);
        co_await for_each_concurrently(switches, polls_at_once, [this](SwitchId id) { return poll_switch(id); });
        co_await for_each_concurrently(ports, polls_at_once, [this](EndPortId id) { return poll_end_port(id); });
    }
}

// No trap can tell of the manager's own link, so this goes on even without sweeps. It puts nothing on the wire.
Task<> Poller::watch_own_port() {
    while (true) {
        const Duration interval = wanted_.config->sweep_interval > 0s ? 1s : 10s;
        co_await sleep_for(loop_, interval);
        co_await poll_end_port(fabric_.own_end_port());
    }
}

Task<> Poller::poll_switch(SwitchId id) {
    if (!devices_.is_usable(id)) co_return;
    const Target target = fabric_.target_of(id);
    const auto info = co_await devices_.get<wire::SwitchInfo>(target, 0, Effort::background);
    if (!info || info->port_state_changed || info->lft_top != fabric_.switch_info(id).lft_top) agenda_.look_at(target);
}

Task<> Poller::poll_end_port(EndPortId id) {
    const PortRef port = fabric_.topology[id].at;
    if (!devices_.is_usable(port)) co_return;
    const Target target = fabric_.target_of(port);
    // Two cables that change places before they are Active leave no other trace. After that, the LID would tell.
    if (!identified_.has(id)) identified_.resize(fabric_.topology.end_ports().size());
    const std::uint32_t incarnation = fabric_.incarnations[port.node];
    bool is_in_place = identified_[id] == incarnation;
    if (!is_in_place) {
        const bool is_active = fabric_[port].info.state == wire::PortState::active;
        const auto who = co_await devices_.get<wire::NodeInfo>(target, 0, Effort::background);
        is_in_place = who && who->port_guid == fabric_.topology[id].guid;
        if (is_in_place && is_active) identified_[id] = incarnation;
    }
    const auto now =
        co_await devices_.get<wire::PortInfo>(target, fabric_.port_info_modifier(port), Effort::background);
    const wire::PortInfo& known = fabric_[port].info;
    const bool same = is_in_place && now && now->lid == known.lid && now->sm_lid == known.sm_lid &&
                      now->state == known.state && now->capability_mask == known.capability_mask;
    // A lease that runs out lifts the protection, and no trap says so.
    const bool exposed = now->m_key != 0 && now->m_key_protection < known.m_key_protection;
    if (same && !exposed) co_return;
    agenda_.look_at({target.via});
    if (target.exit != management_port) agenda_.look_at(target);
}

Task<> Poller::ping_for_ever() {
    while (true) {
        pings_.remove_if([](const Task<>& task) { return task.done(); });
        for (const Target target : devices_.quarantine.take_due(loop_.now())) pings_.push_back(ping(target));
        if (const auto due = devices_.quarantine.next_due()) devices_.ping_alarm.ring_at(*due);
        co_await devices_.ping_alarm.wait();
    }
}

// Some devices answer NodeInfo from hardware while their firmware hangs, so it asks for more.
Task<> Poller::ping(Target target) {
    const auto node = co_await devices_.get<wire::NodeInfo>(target, 0, Effort::background);
    Failure failure = node.failure;
    std::string name;
    if (node) {
        const auto port = co_await devices_.get<wire::PortInfo>(target, 0, Effort::background);
        failure = port.failure;
    }
    if (node && failure.kind != Failure::Kind::none && !fabric_.port_at(target)) {
        const auto description = co_await devices_.get<wire::NodeDescription>(target, 0, Effort::background);
        if (description) name = fabric_.placed(description->text(), {target.via, target.exit});
    }
    if (!devices_.quarantine.holds(target)) co_return;
    if (failure.kind == Failure::Kind::none) {
        agenda_.revive(target);
    } else {
        devices_.quarantine.release(target);
        devices_.failed(target, failure, node ? "report on its port" : "say what it is", name);
    }
}

}  // namespace weft::sm
