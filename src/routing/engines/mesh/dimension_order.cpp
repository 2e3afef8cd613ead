#include "routing/engines/mesh/dimension_order.hpp"

#include <algorithm>
#include <bit>

#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

// No shortest path passes through a switch of a ring of 3.
bool needs_walls(Axis axis) { return axis.wraps && axis.size > 3; }

int steps_between(int from, int to, int sign, int size) { return (((to - from) * sign) + size) % size; }

SpanningTree comb_from(const Mesh& mesh, SwitchId root) {
    const SwitchGraph& graph = mesh.graph();
    SpanningTree tree(graph.switch_slots(), no_port);
    std::vector<SwitchId> reached{root};
    Indexed<SwitchId, char> is_reached(graph.switch_slots());
    is_reached[root] = 1;
    const auto join = [&](SwitchId child, SwitchId parent) {
        for (const ChannelId up : graph.channels(child))
            if (graph[up].to == parent) tree[child] = std::min(tree[child], graph[up].port);
        is_reached[child] = 1;
        reached.push_back(child);
    };
    const auto extend = [&](SwitchId from, Heading heading) {
        const bool whole = mesh.is_whole_ring(mesh.place(from), heading.axis);
        const int last = heading.sign > 0 ? mesh.axes()[heading.axis].size - 1 : 0;
        while (!whole || mesh.coordinate(mesh.place(from), heading.axis) != last) {
            const SwitchId next = mesh.neighbour(mesh.place(from), heading);
            if (!next) return;
            join(next, std::exchange(from, next));
        }
    };
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis)
        for (std::size_t index = reached.size(); index-- > 0;)
            for (const int sign : {1, -1}) extend(reached[index], {axis, sign});
    // Switches that a missing cable has cut off from the comb join by any neighbour.
    for (std::size_t index = 0; index < reached.size(); ++index)
        for (const ChannelId down : graph.channels(reached[index]))
            if (is_reached[graph[down].to] == 0) join(graph[down].to, graph[down].from);
    return tree;
}

}  // namespace

std::optional<SpanningTree> comb_tree(const Mesh& mesh, const std::function<bool(const SpanningTree&)>& accept) {
    std::vector roots(mesh.graph().switches().begin(), mesh.graph().switches().end());
    std::ranges::stable_sort(roots, {}, [&](SwitchId id) {
        int distance = 0;
        for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis)
            distance += std::abs(mesh.coordinate(mesh.place(id), axis) - (mesh.axes()[axis].size / 2));
        return distance;
    });
    for (const SwitchId root : roots)
        if (SpanningTree tree = comb_from(mesh, root); accept(tree)) return tree;
    return std::nullopt;
}

// How many VLs have a wall strictly between two coordinates, going in the direction `sign`.
unsigned DimensionOrder::vls_barred(std::size_t axis, int from, int to, int sign) const {
    const int size = mesh_->axes()[axis].size;
    return std::ranges::count_if(walls_[axis], [&](int wall) {
        return wall != from && steps_between(from, wall, sign, size) < steps_between(from, to, sign, size);
    });
}

// The direction from one coordinate to another: the shorter way round a ring, or on a tie the way with fewer walls. The
// reply takes the same side of the ring, since it must use the same VL.
int DimensionOrder::direction(std::size_t axis, int from, int to) const {
    if (from > to) return -direction(axis, to, from);
    const auto cost = [&](int sign) {
        return std::pair(steps_between(from, to, sign, mesh_->axes()[axis].size), vls_barred(axis, from, to, sign));
    };
    if (!mesh_->axes()[axis].wraps || cost(1) < cost(-1)) return 1;
    return cost(1) == cost(-1) && from % 2 == 0 ? 1 : -1;
}

Lfts DimensionOrder::shortest_paths(const PortSettings& settings) const {
    const SwitchGraph& graph = mesh_->graph();
    return balance_ports(graph, settings, [&](SwitchId target, NextHops& next_hops) {
        const auto preference = [&](ChannelId channel) {
            const Heading heading = mesh_->heading(channel);
            const int from = mesh_->coordinate(mesh_->place(graph[channel].from), heading.axis);
            const int to = mesh_->coordinate(mesh_->place(target), heading.axis);
            return std::tuple(from == to, heading.axis, heading.sign != direction(heading.axis, from, to));
        };
        next_hops.find_shortest(graph, target, {});
        next_hops.narrow(graph,
                         [&](std::span<const ChannelId> choices) { return std::ranges::min(choices, {}, preference); });
    });
}

unsigned DimensionOrder::most_vls_barred(std::size_t axis) const {
    const int size = mesh_->axes()[axis].size;
    unsigned most = 0;
    for (int from = 0; from < size; ++from)
        for (int to = from + 1; to < size; ++to)
            most = std::max(most, vls_barred(axis, from, to, direction(axis, from, to)));
    return most;
}

// Spreads the walls of one axis so that they bar as few VLs as possible. Returns the most VLs that any route then finds
// barred on this axis.
unsigned DimensionOrder::space_out(std::size_t axis) {
    std::pair<unsigned, std::vector<int>> best{vl_count_ + 1, {}};
    for (unsigned parts = vl_count_; parts < 2 * vl_count_; ++parts) {
        walls_[axis].clear();
        for (unsigned vl = 0; vl < vl_count_; ++vl)
            walls_[axis].push_back(static_cast<int>(vl * mesh_->axes()[axis].size / parts));
        if (const unsigned barred = most_vls_barred(axis); barred < best.first) best = {barred, walls_[axis]};
    }
    walls_[axis] = best.second;
    return best.first;
}

// With n rings, 2^n VLs always suffice: each ring has two opposite places for its wall, and there is a VL for each
// combination. Small rings need fewer. If each VL has its walls in places of its own, and all axes together cannot bar
// every VL, then each route has one left.
DimensionOrder DimensionOrder::fewest(const Mesh& mesh) {
    const auto rings = static_cast<unsigned>(std::ranges::count_if(mesh.axes(), needs_walls));
    for (unsigned count = rings + 1; count < 1U << rings; ++count) {
        DimensionOrder order(mesh, count);
        unsigned barred = 0;
        for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis)
            if (needs_walls(mesh.axes()[axis])) barred += order.space_out(axis);
        if (barred < count) return order;
    }
    return within(mesh, 1U << rings);
}

DimensionOrder DimensionOrder::within(const Mesh& mesh, unsigned vls) {
    const auto rings = static_cast<unsigned>(std::ranges::count_if(mesh.axes(), needs_walls));
    DimensionOrder order(mesh, std::min(std::bit_floor(vls), 1U << rings));
    unsigned bit = 1;
    for (std::size_t axis = 0; axis < mesh.axes().size(); ++axis) {
        if (!needs_walls(mesh.axes()[axis])) continue;
        for (unsigned vl = 0; vl < order.vl_count_; ++vl)
            order.walls_[axis].push_back((vl & bit) != 0 ? mesh.axes()[axis].size / 2 : 0);
        bit *= 2;
    }
    return order;
}

void DimensionOrder::add_turns(unsigned vl, TurnGraph& turns) const {
    const SwitchGraph& graph = mesh_->graph();
    for (const ChannelId from : graph.channels()) {
        const Heading arriving = mesh_->heading(from);
        const Mesh::Place at = mesh_->place(graph[from].to);
        const std::vector<int>& walls = walls_[arriving.axis];
        const bool barred = (walls.empty() || walls[vl] == mesh_->coordinate(at, arriving.axis)) &&
                            mesh_->is_whole_ring(at, arriving.axis);
        for (const ChannelId to : graph.channels(graph[from].to)) {
            const Heading leaving = mesh_->heading(to);
            const bool straight = leaving.axis == arriving.axis && leaving.sign == arriving.sign;
            if (leaving.axis > arriving.axis || (straight && !barred)) turns.try_add(from, to);
        }
    }
}

Layers DimensionOrder::layers(unsigned count) const {
    const SwitchGraph& graph = mesh_->graph();
    Layers layers{.turns = std::vector(count, TurnGraph(graph))};
    for (unsigned vl = 0; vl < std::min(count, vl_count_); ++vl) add_turns(vl, layers.turns[vl]);
    const auto fits = [&](const SpanningTree& tree) { return add_tree_turns(graph, tree, layers.turns[0]); };
    if (std::optional<SpanningTree> comb = comb_tree(*mesh_, fits)) {
        layers.backbone = std::move(*comb);
    } else {
        // No comb fits among the turns of dimension order. The backbone is needed, so its turns go in first, and
        // dimension order gets what is left.
        layers.backbone = central_tree(graph);
        layers.turns[0] = layers_around(graph, layers.backbone, 1).turns[0];
        add_turns(0, layers.turns[0]);
    }
    return layers;
}

}  // namespace weft
