#include "sm/hold_outs.hpp"

#include <algorithm>

namespace weft {
namespace {

// Which switches are joined.
class Pieces {
public:
    explicit Pieces(const Topology& topology) {
        for (const SwitchId id : topology.switches()) leader_.add(id);
    }

    // False if they were joined already.
    bool join(SwitchId a, SwitchId b) {
        a = find(a);
        b = find(b);
        leader_[a] = b;
        return a != b;
    }

private:
    SwitchId find(SwitchId id) {
        while (leader_[id] != id) id = leader_[id] = leader_[leader_[id]];
        return id;
    }

    Indexed<SwitchId, SwitchId> leader_;
};

bool is_trunk(const Topology& topology, PortRef end) {
    const PortRef peer = topology[end].peer;
    return peer && topology[end.node].is_switch() && topology[peer.node].is_switch();
}

bool has_hosts(const Topology& topology, NodeId node) {
    return std::ranges::any_of(topology[node].ports, [&](const Port& port) {
        return port.peer && port.delivers_to && topology.is_host(port.delivers_to);
    });
}

}  // namespace

HoldOuts::HoldOuts(Context& context)
    : context_(context), release_(context.loop, [this] { context_.agenda.alarm.ring(); }) {}

std::vector<PortRef> HoldOuts::candidates() const {
    const Topology& topology = context_.fabric.topology;
    std::vector<PortRef> ends;
    const auto add = [&](NodeId node, PortNum port) {
        for (const PortNum number : topology[node].external_ports()) {
            const PortRef end{node, number};
            if ((port == management_port || port == number) && is_trunk(topology, end))
                ends.push_back(std::min(end, topology[end].peer));
        }
    };

    for (const Drain& drain : context_.storage.drains())
        if (const NodeId node = topology.find_node(drain.node)) add(node, drain.port);
    for (const PortRef end : context_.quarantine.flapping_cables(context_.loop.now())) add(end.node, end.port);
    // A switch that does not answer usually still forwards, which is worth more to its hosts than anything we can do.
    for (const Target target : context_.quarantine.faulty())
        if (target.exit != management_port || !has_hosts(topology, target.via)) add(target.via, target.exit);
    return ends;
}

void HoldOuts::apply() {
    FabricState& fabric = context_.fabric;
    Topology& topology = fabric.topology;
    if (const auto next = context_.quarantine.next_cable_release(context_.loop.now())) release_.start_at(*next);

    std::vector<PortRef> ends = candidates();
    std::set<PortRef> wanted(ends.begin(), ends.end());
    if (!wanted.empty()) {
        Pieces pieces(topology);
        for (const SwitchId id : topology.switches())
            for (const PortNum port : topology.node_of(id).external_ports()) {
                const SwitchPort far = topology.far_switch({id, port});
                const PortRef end = topology.port_of({id, port});
                if (far && end < topology[end].peer && !wanted.contains(end)) pieces.join(id, far.id);
            }
        // A cable that is in use, and so Active, is the best one to keep.
        std::ranges::stable_partition(ends,
                                      [&](PortRef end) { return fabric[end].info.state == wire::PortState::active; });
        for (const PortRef end : ends)
            if (pieces.join(topology[end.node].switch_id, topology[topology[end].peer.node].switch_id))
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
        fabric.dirty.insert(end.node);
        if (hold && context_.is_flapping(end)) continue;
        context_.note_change(
            fmt::format("{} to {} is {}", topology.name(end), topology.name(peer), hold ? "held out" : "back in use"));
    }
    held_ = std::move(wanted);
    if (!changed) return;
    fabric.needs_plan = true;
    context_.recompute_routes();
}

}  // namespace weft
