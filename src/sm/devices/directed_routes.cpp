#include "sm/devices/directed_routes.hpp"

#include <algorithm>
#include <queue>

namespace weft::sm {
namespace {

// A detour of up to this many hops is better than a doubtful cable or switch.
constexpr std::uint32_t doubtful_step = 16;

}  // namespace

DirectedRoutes::Way& DirectedRoutes::way(SwitchId id) {
    if (!ways_.has(id)) ways_.resize(fabric_.topology.switches().size());
    return ways_[id];
}

SwitchId DirectedRoutes::first_switch() const {
    const Topology& topology = fabric_.topology;
    if (const SwitchId own = topology[fabric_.own.node].switch_id) return own;
    const PortRef peer = topology[fabric_.own].peer;
    return peer ? topology[peer.node].switch_id : SwitchId{};
}

std::uint32_t DirectedRoutes::step_cost(SwitchPort from) {
    return fabric_.topology[from].held_out || way(from.id).avoided ? doubtful_step : 1;
}

SwitchPort DirectedRoutes::parent(SwitchId id, unsigned variant) {
    const Topology& topology = fabric_.topology;
    const std::uint32_t cost = way(id).cost;
    std::vector<SwitchPort> parents;
    for (const PortNum port : topology.node_of(id).external_ports()) {
        const SwitchPort far = topology.far_switch({id, port});
        if (!far || way(far.id).cost >= cost || way(far.id).cost + step_cost(far) > cost) continue;
        if (variant == 0) return far;
        parents.push_back(far);
    }
    return parents.empty() ? SwitchPort{} : parents[variant % parents.size()];
}

std::optional<std::vector<PortRef>> DirectedRoutes::exits_to(Target target) {
    const Topology& topology = fabric_.topology;
    std::vector<PortRef> exits;
    if (target.exit != management_port) exits.push_back({target.via, target.exit});
    if (!target.via || target.via == fabric_.own.node) return exits;

    SwitchId at = topology[target.via].switch_id;
    if (!at || way(at).cost == unreachable) return std::nullopt;
    const unsigned variant = way(at).variant;
    for (const SwitchId first = first_switch(); at != first;) {
        const SwitchPort from = parent(at, variant);
        if (!from) return std::nullopt;
        exits.push_back(topology.port_of(from));
        at = from.id;
    }
    if (fabric_.own.port != management_port) exits.push_back(fabric_.own);
    if (exits.size() > wire::most_hops) return std::nullopt;
    std::ranges::reverse(exits);
    return exits;
}

std::optional<wire::DirectedRoute> DirectedRoutes::route_to(Target target) {
    wire::DirectedRoute route;
    if (target.via && target.via != fabric_.own.node) {
        const SwitchId id = fabric_.topology[target.via].switch_id;
        if (!id) return std::nullopt;
        if (way(id).cached_in != generation_) {
            const auto exits = exits_to({target.via});
            if (!exits) return std::nullopt;
            for (const PortRef exit : *exits) route = route.then(exit.port);
            way(id).route = route;
            way(id).cached_in = generation_;
        }
        route = way(id).route;
    }
    if (target.exit == management_port) return route;
    if (route.is_full()) return std::nullopt;
    return route.then(target.exit);
}

void DirectedRoutes::try_another_way(Target target) {
    const SwitchId id = target.via ? fabric_.topology[target.via].switch_id : SwitchId{};
    if (!id) return;
    ++way(id).variant;
    way(id).cached_in = 0;
}

void DirectedRoutes::extend(PortRef from, NodeId found) {
    const SwitchId near = from ? fabric_.topology[from.node].switch_id : SwitchId{};
    const std::uint32_t cost = near ? way(near).cost + step_cost({near, from.port}) : 0;
    way(fabric_.topology[found].switch_id) = {.cost = cost};
}

std::vector<SwitchId> DirectedRoutes::cut(NodeId one, NodeId other) {
    ++generation_;
    const auto orphaned = [this](NodeId node) {
        const SwitchId id = fabric_.topology[node].switch_id;
        return id && id != first_switch() && !parent(id, 0);
    };
    return orphaned(one) || orphaned(other) ? recompute() : std::vector<SwitchId>{};
}

std::vector<SwitchId> DirectedRoutes::recompute() {
    const Topology& topology = fabric_.topology;
    ++generation_;
    for (const SwitchId id : topology.switches()) way(id) = {.variant = way(id).variant};
    for (const Target target : quarantine_.faulty())
        if (target.exit == management_port && topology[target.via].is_switch())
            way(topology[target.via].switch_id).avoided = true;

    using Entry = std::pair<std::uint32_t, SwitchId>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> nearest;
    if (const SwitchId first = first_switch()) nearest.emplace(way(first).cost = 0, first);
    while (!nearest.empty()) {
        const auto [cost, id] = nearest.top();
        nearest.pop();
        if (cost > way(id).cost) continue;
        for (const PortNum port : topology.node_of(id).external_ports()) {
            const SwitchPort far = topology.far_switch({id, port});
            if (!far) continue;
            const std::uint32_t through_here = cost + step_cost({id, port});
            if (through_here < way(far.id).cost) nearest.emplace(way(far.id).cost = through_here, far.id);
        }
    }

    std::vector<SwitchId> lost;
    for (const SwitchId id : topology.switches())
        if (topology[id].present && way(id).cost == unreachable) lost.push_back(id);
    return lost;
}

}  // namespace weft::sm
