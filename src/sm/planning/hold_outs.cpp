#include "sm/planning/hold_outs.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fabric/connectivity.hpp"

namespace weft::sm {
namespace {

bool is_trunk(const Topology& topology, PortRef end) {
    const PortRef peer = topology[end].peer;
    return peer && topology[end.node].is_switch() && topology[peer.node].is_switch();
}

std::size_t host_count(const Topology& topology, NodeId node) {
    return std::ranges::count_if(topology[node].ports, [&](const Port& port) {
        return port.peer && port.delivers_to && topology.is_host(port.delivers_to);
    });
}

// The lesser end of the trunk on that port, or with port 0 of each on the switch.
void add_trunks(const Topology& topology, NodeId node, PortNum port, std::vector<PortRef>& ends) {
    for (const PortNum number : topology[node].external_ports()) {
        const PortRef end{node, number};
        if ((port == management_port || port == number) && is_trunk(topology, end))
            ends.push_back(std::min(end, topology[end].peer));
    }
}

}  // namespace

// Each attempt costs a whole plan, so only the newest drains are tried one by one.
std::size_t HoldOuts::drains_spared_singly() const { return std::min<std::size_t>(wanted_.drains.size(), 8); }

bool HoldOuts::is_spared(std::size_t drain) const {
    return has_given_up() || drain + attempt_ == wanted_.drains.size();
}

bool HoldOuts::hold_out_less() {
    is_retrying_ = !held_.empty() || (attempt_ > 0 && attempt_ <= drains_spared_singly());
    attempt_ = is_retrying_ ? attempt_ + 1 : 0;
    return is_retrying_;
}

std::optional<Diagnostic> HoldOuts::why_in_use(Drain drain) const {
    const Topology& topology = fabric_.topology;
    const NodeId node = topology.find_node(drain.node);
    std::vector<PortRef> cables;
    if (node) add_trunks(topology, node, drain.port, cables);
    // A drained switch keeps one cable, for its own management.
    const bool is_whole = drain.port == management_port;
    if (std::ranges::count_if(cables, [&](PortRef end) { return !topology[end].held_out; }) <= (is_whole ? 1 : 0))
        return std::nullopt;
    return Diagnostic{"W1175",
                      fmt::format("Routes cannot keep off {}, in spite of its drain: {}.",
                                  is_whole ? topology.name(node) : topology.name(PortRef{node, drain.port}),
                                  attempt_ > 0 ? "the routing engine finds no safe routing without it"
                                               : "there is no other way between the switches that it joins"),
                      "Do not unplug it. First mend or undrain the other cables in `weft links --trouble`."};
}

std::vector<PortRef> HoldOuts::candidates() const {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> ends;
    const auto add = [&](NodeId node, PortNum port) { add_trunks(topology, node, port, ends); };

    if (has_given_up()) return ends;
    for (std::size_t index = 0; index < wanted_.drains.size(); ++index)
        if (const NodeId node = topology.find_node(wanted_.drains[index].node); node && !is_spared(index))
            add(node, wanted_.drains[index].port);
    for (const PortRef end : devices_.quarantine.flapping_cables(loop_.now())) add(end.node, end.port);
    // A switch that does not answer usually still forwards, so one that has hosts stays in use.
    for (const Target target : devices_.quarantine.faulty())
        if (target.exit != management_port || host_count(topology, target.via) == 0) add(target.via, target.exit);
    for (const PortRef end : going_down_) add(end.node, end.port);
    return ends;
}

Result<Done> HoldOuts::admit(Drain drain) const {
    const Topology& topology = fabric_.topology;
    const PortRef end{topology.find_node(drain.node), drain.port};
    if (!end || !topology[end.node].ports.has(drain.port))
        return Diagnostic{"E8102", fmt::format("the fabric has no node {} with a port {}.", drain.node, drain.port),
                          "`weft nodes` lists those that it has."};
    const bool is_whole = drain.port == management_port;
    const std::string name = is_whole ? topology.name(end.node) : topology.name(end);
    const bool leads_to_host = topology[end].peer ? !is_trunk(topology, end) : bool{topology[end].delivers_to};
    if (!topology[end.node].is_switch() || (!is_whole && leads_to_host))
        return Diagnostic{"E8103",
                          fmt::format("draining {} would cut off a host, whose port has no other cable.", name),
                          "Only switches, and the cables between them, can be drained. Move that host's jobs instead."};
    if (const std::size_t hosts = is_whole ? host_count(topology, end.node) : 0)
        return Diagnostic{"E8104", fmt::format("draining {} would cut off its {}.", name, counted(hosts, "host")),
                          "Drain single cables of it, or shut those hosts down first."};

    std::vector<PortRef> cables;
    add_trunks(topology, end.node, drain.port, cables);
    const std::vector<PortRef> others = candidates();
    const std::set<PortRef> held(others.begin(), others.end());
    const auto is_held = [&](PortRef cable) { return held.contains(cable); };
    if (const auto parted = parted_by(topology, cables, is_held, is_whole ? end.node : NodeId{}))
        return Diagnostic{"E8105",
                          fmt::format("draining {} would cut {} off from {}.", name, topology.name(parted->first),
                                      topology.name(parted->second)),
                          "Every other way between them is missing, down or held out: see `weft links --trouble`."};
    return Done{};
}

void HoldOuts::apply() {
    Topology& topology = editor_.topology();
    if (const auto next = devices_.quarantine.next_cable_release(loop_.now())) release_.start_at(*next);

    const std::pair asked{wanted_.drains, going_down_};
    const bool orders_are_new = std::exchange(attempted_for_, asked) != asked;
    if (orders_are_new || (fabric_.needs_plan && !is_retrying_)) attempt_ = 0;
    std::vector<PortRef> ends = candidates();
    std::set<PortRef> wanted(ends.begin(), ends.end());
    if (!wanted.empty()) {
        Connectivity rest(topology, [&](PortRef end) { return wanted.contains(end); });
        // A cable that is in use, and so Active, is the best one to keep.
        std::ranges::stable_partition(ends,
                                      [&](PortRef end) { return fabric_[end].info.state == wire::PortState::active; });
        for (const PortRef end : ends)
            if (rest.add_cable(topology[end.node].switch_id, topology[topology[end].peer.node].switch_id))
                wanted.erase(end);
    }

    bool changed = false;
    held_.insert(wanted.begin(), wanted.end());
    for (const PortRef end : held_) {
        if (!is_trunk(topology, end)) continue;
        const PortRef peer = topology[end].peer;
        const bool hold = wanted.contains(std::min(end, peer));
        if (topology[end].held_out == hold) continue;
        topology.hold_out(end, hold);
        changed = true;
        fabric_.dirty.insert(end.node);
    }
    held_ = std::move(wanted);
    if (!changed) return;
    fabric_.needs_plan = true;
    editor_.recompute_directed_routes();
}

void HoldOuts::confirm() {
    is_retrying_ = false;
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> changed;
    std::ranges::set_symmetric_difference(held_, confirmed_, std::back_inserter(changed));
    confirmed_ = held_;
    for (const PortRef end : changed)
        if (is_trunk(topology, end) && !(topology[end].held_out && devices_.is_flapping(end)))
            reporter_.note_change(fmt::format("{} to {} is {}", topology.name(end), topology.name(topology[end].peer),
                                              topology[end].held_out ? "held out" : "back in use"));
}

}  // namespace weft::sm
