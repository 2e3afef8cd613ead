#include "planner/slow_cables.hpp"

#include <algorithm>

#include "routing/switch_graph.hpp"

namespace weft {

std::uint32_t fastest_trunk(const Topology& topology, SwitchId at) {
    std::uint32_t fastest = 0;
    for (const PortNum port : topology.node_of(at).external_ports())
        if (const SwitchPort end{at, port}; topology.far_switch(end))
            fastest = std::max(fastest, topology[end].link.rate.megabits());
    return fastest;
}

bool SlowCables::follow(const Topology& topology) {
    const SwitchVersions before = std::exchange(versions_, SwitchVersions(topology));
    cables_.resize(topology.switches().size());
    bool caught_up = false;
    for (const SwitchId at : topology.switches()) {
        if (versions_.same(at, before)) continue;
        std::uint32_t former_fastest = 0;
        cables_[at].resize(topology.node_of(at).ports.size());
        for (const Cable& known : cables_[at]) former_fastest = std::max(former_fastest, known.best);

        for (const PortNum port : topology.node_of(at).external_ports()) {
            const SwitchPort end{at, port}, far = topology.far_switch(end);
            if (!far) continue;
            const std::uint32_t megabits = topology[end].link.rate.megabits();
            Cable& cable = cables_[at][port];
            if (cable.far != far) cable = {far, 0, megabits};
            if (std::exchange(cable.megabits, megabits) == megabits) continue;
            caught_up |= megabits > cable.best && cable.best < former_fastest;
            cable.best = std::max(cable.best, megabits);
            if (megabits < cable.best && end < far)
                slow_.insert(end);
            else
                slow_.erase(end);
        }
    }
    return caught_up;
}

double SlowCables::rate_share(SwitchPort end) const {
    const Cable& cable = cables_[end.id][end.port];
    return static_cast<double>(cable.megabits) / cable.best;
}

// Whether this cable's traffic is better off shared among the switch's other cables. Apart from the first, fewer than
// half of a switch's cables may be held out, since some lead up and some down and cannot stand in for each other.
bool SlowCables::is_worth_avoiding(const Topology& topology, SwitchPort end) const {
    unsigned trunks = 0, held_out_count = 0;
    double others = 0;
    for (const PortNum port : topology.node_of(end.id).external_ports()) {
        const SwitchPort other{end.id, port};
        if (!topology.far_switch(other)) continue;
        ++trunks;
        if (topology[other].held_out)
            ++held_out_count;
        else if (other != end)
            others += rate_share(other);
    }
    return (held_out_count == 0 || 2 * (held_out_count + 1) < trunks) &&
           others > rate_share(end) * (trunks - held_out_count);
}

Topology SlowCables::held_out(Topology topology) const {
    for (const SwitchPort end : slow_) {
        const SwitchPort far = topology.far_switch(end);
        if (!far || topology[end].held_out || !is_worth_avoiding(topology, end) || !is_worth_avoiding(topology, far))
            continue;
        topology.hold_out(topology.port_of(end), true);
        if (SwitchGraph(topology).distances(end.id)[far.id] == SwitchGraph::unreachable)
            topology.hold_out(topology.port_of(end), false);
    }
    return topology;
}

}  // namespace weft
