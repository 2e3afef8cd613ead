#include "sm/election/master_watch.hpp"

namespace weft::sm {
namespace {

constexpr std::size_t reads_at_once = 64;
// A round reads the ports of this many switches whose PortStateChange is set, and of as many others.
constexpr std::size_t switches_per_round = 6;
// OpenSM needs about this long for a sweep of a large fabric.
constexpr Duration longest_init = 1min;

}  // namespace

Task<> MasterWatch::run(bool excuse_trunks) {
    excuse_trunks_ = excuse_trunks;
    std::vector<SwitchId> switches;
    for (const SwitchId id : fabric_.topology.switches())
        if (devices_.is_usable(id)) switches.push_back(id);
    for (;; ++round_) {
        co_await sleep_for(loop_, std::max<Duration>(wanted_.config->sweep_interval, 1s));
        if (wanted_.config->sweep_interval == 0s || switches.empty()) continue;
        std::vector<SwitchId> flagged;
        co_await for_each_concurrently(switches, reads_at_once, [&](SwitchId id) { return read_flag(id, flagged); });
        std::ranges::sort(flagged);
        const std::vector<PortRef> ports = ports_to_read(flagged);
        co_await for_each_concurrently(ports, reads_at_once, [this](PortRef port) { return read_port(port); });
    }
}

std::vector<PortRef> MasterWatch::ports_to_read(const std::vector<SwitchId>& flagged) {
    const Topology& topology = fabric_.topology;
    std::set<PortRef> ports;
    const auto add = [&](SwitchId id) {
        for (const PortNum port : topology.node_of(id).external_ports()) ports.insert(topology.port_of({id, port}));
    };
    for (std::size_t turn = round_ * switches_per_round; turn < (round_ + 1) * switches_per_round; ++turn) {
        add(SwitchId{turn % topology.switches().size()});
        if (!flagged.empty()) add(flagged[turn % flagged.size()]);
    }
    for (const auto& [port, link] : inactive_) ports.insert(port);
    return {ports.begin(), ports.end()};
}

Task<> MasterWatch::read_flag(SwitchId id, std::vector<SwitchId>& flagged) {
    const auto info = co_await devices_.get<wire::SwitchInfo>(fabric_.target_of(id), 0, Effort::background);
    if (info && info->port_state_changed) flagged.push_back(id);
}

Task<> MasterWatch::read_port(PortRef port) {
    if (!devices_.is_usable(port)) co_return;
    const auto info = co_await devices_.get<wire::PortInfo>(Target{port.node}, port.port.value(), Effort::background);
    if (!info || !info->link_is_up() || info->state == wire::PortState::active) {
        inactive_.erase(port);
        co_return;
    }
    const InactiveLink& link = inactive_.try_emplace(port, InactiveLink{loop_.now()}).first->second;
    if (!link.finding && loop_.now() - link.since >= longest_init) co_await report_neglect(port);
}

// The standby's topology is as old as its discovery, so the node is asked what it is.
Task<> MasterWatch::report_neglect(PortRef port) {
    const auto node = co_await devices_.get<wire::NodeInfo>(beyond(port), 0, Effort::background);
    // No master can bring up a node that does not answer.
    if (!node || (excuse_trunks_ && node->node_type == static_cast<std::uint8_t>(NodeType::switch_node))) co_return;
    const Topology& topology = fabric_.topology;
    const NodeId known = topology.find_node(node->node_guid);
    const Diagnostic finding{
        "W1152",
        fmt::format("{} has had its link for more than {}, and the master has not made it Active.",
                    fabric_.placed(known ? topology.name(known) : to_string(node->node_guid), port),
                    readable(longest_init)),
        "The master's log should say why. If that master is stuck, stop it, and a standby takes over."};
    inactive_.at(port).finding = finding;
    reporter_.warn(beyond(port), finding);
}

Diagnostics MasterWatch::troubles() const {
    constexpr std::size_t most_named = 10;
    Diagnostics found;
    for (const auto& [port, link] : inactive_)
        if (link.finding && found.size() < most_named) found.push_back(*link.finding);
    return found;
}

}  // namespace weft::sm
