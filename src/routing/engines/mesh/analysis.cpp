// Finds the coordinates of each switch in a mesh or torus, from the cabling alone.
//
// It lists the grids that have about as many switches and links as the fabric, and tries each. Switches are placed one
// at a time, next to those already placed, and a choice is taken back when it leaves a later switch without a place.
// Most switches close a square of cables and so have only one possible place. That makes the search about linear, and
// it bears missing parts well.
#include <algorithm>
#include <queue>

#include "routing/engines/mesh/mesh.hpp"

namespace weft {
namespace {

using Neighbours = SwitchGraph::Neighbours;

// The order in which switches are placed: those of `first`, then always the one with the most neighbours already
// placed. Switches that cannot be reached from `first` are left out.
std::vector<SwitchId> placing_order(const Neighbours& neighbours, const std::vector<SwitchId>& first) {
    constexpr int placed = -1;
    Indexed<SwitchId, int> support(neighbours.size()), age(neighbours.size());
    std::priority_queue<std::tuple<int, int, SwitchId>> waiting;
    std::vector<SwitchId> order;
    int clock = 0;
    const auto take = [&](SwitchId id) {
        if (std::exchange(support[id], placed) == placed) return;
        order.push_back(id);
        for (const SwitchId next : neighbours[id]) {
            if (support[next] == placed) continue;
            if (++support[next] == 1) age[next] = --clock;
            waiting.emplace(support[next], age[next], next);
        }
    };
    for (const SwitchId id : first) take(id);
    while (!waiting.empty()) {
        const SwitchId id = std::get<SwitchId>(waiting.top());
        waiting.pop();
        take(id);
    }
    return order;
}

std::size_t place_count(std::span<const Axis> axes) {
    std::size_t count = 1;
    for (const Axis& axis : axes) count *= axis.size;
    return count;
}

class GridFitter {
public:
    // `order` must begin with the anchor's origin and then its neighbours.
    GridFitter(const Neighbours& neighbours, std::span<const SwitchId> order, const std::vector<Axis>& axes,
               const MeshAnchor& anchor)
        : neighbours_(neighbours),
          order_(order),
          axes_(axes),
          anchor_(anchor),
          coordinates_(neighbours.size() * axes.size()),
          depths_(neighbours.size()),
          taken_(place_count(axes)),
          extents_(order.size() * axes.size()) {
        for (std::size_t depth = 0; depth < order.size(); ++depth) depths_[order[depth]] = depth;
    }

    // Each try of one switch in one place uses up one of `steps`. Nothing if the grid does not fit, or the steps run
    // out.
    std::optional<Mesh> run(const SwitchGraph& graph, std::ptrdiff_t& steps) {
        taken_[0] = true;
        std::vector<std::size_t> tried(order_.size() + 1);
        for (std::size_t depth = 1; depth < order_.size();) {
            if (--steps < 0) return std::nullopt;
            if (tried[depth] == 2 * axes_.size()) {
                if (--depth == 0) return std::nullopt;
                taken_[cell(order_[depth])] = false;
            } else if (const std::size_t choice = tried[depth]++;
                       place(depth, {choice / 2, choice % 2 == 0 ? 1 : -1})) {
                tried[++depth] = 0;
            }
        }
        move_to_origin();
        return Mesh(graph, axes_, coordinates_);
    }

private:
    // The coordinates in use on an axis. Those of an open axis may be negative until all are known.
    struct Extent {
        int low = 0, high = 0;
    };

    std::span<int> at(SwitchId id) { return {coordinates_.data() + (id.value() * axes_.size()), axes_.size()}; }
    std::span<Extent> extents(std::size_t depth) { return {extents_.data() + (depth * axes_.size()), axes_.size()}; }

    std::size_t cell(SwitchId id) {
        std::size_t index = 0;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            index = (index * axes_[axis].size) + ((at(id)[axis] + axes_[axis].size) % axes_[axis].size);
        return index;
    }

    bool adjacent(SwitchId a, SwitchId b) {
        int distance = 0;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            const int apart = std::abs(at(a)[axis] - at(b)[axis]);
            distance += axes_[axis].wraps ? std::min(apart, axes_[axis].size - apart) : apart;
        }
        return distance == 1;
    }

    // The anchor's neighbours have only their given heading. For the others, it skips mirror images and swaps of equal
    // axes, which would only repeat a search.
    bool is_worth_trying(std::size_t depth, Heading heading) {
        if (depth <= anchor_.neighbours.size()) return heading == anchor_.neighbours[depth - 1].first;
        const auto unused = [&](std::size_t axis) {
            return extents(depth - 1)[axis].low == extents(depth - 1)[axis].high;
        };
        if (!unused(heading.axis)) return true;
        const bool has_twin = heading.axis > 0 && axes_[heading.axis] == axes_[heading.axis - 1];
        return heading.sign > 0 && !(has_twin && unused(heading.axis - 1));
    }

    bool place(std::size_t depth, Heading heading) {
        if (!is_worth_trying(depth, heading)) return false;
        const SwitchId id = order_[depth];
        const SwitchId guide = std::ranges::min(neighbours_[id], {}, [&](SwitchId other) { return depths_[other]; });
        const auto [size, wraps] = axes_[heading.axis];
        std::ranges::copy(at(guide), at(id).begin());
        int& coordinate = at(id)[heading.axis];
        coordinate = wraps ? (coordinate + heading.sign + size) % size : coordinate + heading.sign;

        std::ranges::copy(extents(depth - 1), extents(depth).begin());
        Extent& extent = extents(depth)[heading.axis];
        extent = {std::min(extent.low, coordinate), std::max(extent.high, coordinate)};
        if (extent.high - extent.low >= size || taken_[cell(id)]) return false;
        for (const SwitchId other : neighbours_[id])
            if (depths_[other] < depth && !adjacent(id, other)) return false;
        taken_[cell(id)] = true;
        return true;
    }

    void move_to_origin() {
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            const auto [size, wraps] = axes_[axis];
            const int origin = anchor_.coordinates.empty() ? 0 : (anchor_.coordinates[axis] % size) + size;
            const int offset = wraps ? origin : -extents(order_.size() - 1)[axis].low;
            for (const SwitchId id : order_) at(id)[axis] = (at(id)[axis] + offset) % size;
        }
    }

    const Neighbours& neighbours_;
    std::span<const SwitchId> order_;
    const std::vector<Axis>& axes_;
    const MeshAnchor& anchor_;
    std::vector<int> coordinates_;
    Indexed<SwitchId, std::size_t> depths_;
    std::vector<bool> taken_;
    std::vector<Extent> extents_;  // after each depth
};

struct Size {
    std::size_t switches = 1, links = 0, degree = 0;
};

struct Shape {
    std::vector<Axis> axes;
    Size size;

    [[nodiscard]] Shape times(Axis axis) const {
        Shape larger = *this;
        larger.axes.push_back(axis);
        larger.size = {size.switches * axis.size,
                       (size.links * axis.size) + (size.switches * (axis.size - (axis.wraps ? 0 : 1))),
                       size.degree + (axis.size == 2 ? 1 : 2)};
        return larger;
    }
};

// Adds every grid that extends `start` by further axes, and of which the fabric lacks at most a tenth of the switches
// and a quarter of the links.
void add_shapes(const Shape& start, const Size& fabric, std::vector<Shape>& shapes) {
    const Size& size = start.size;
    if (size.switches >= fabric.switches && size.degree == fabric.degree && size.links >= fabric.links &&
        size.links * 3 <= fabric.links * 4)
        shapes.push_back(start);
    if (size.degree >= fabric.degree) return;
    const auto room = static_cast<int>((fabric.switches + 1 + (fabric.switches / 10)) / size.switches);
    const Axis last = start.axes.empty() ? Axis{room, true} : start.axes.back();
    for (int length = std::min(room, last.size); length >= 2; --length) {
        if (length > 2 && length != 4 && (length < last.size || last.wraps))
            add_shapes(start.times({length, true}), fabric, shapes);
        add_shapes(start.times({length, false}), fabric, shapes);
    }
}

// Enough steps to try every arrangement of five axes of different sizes, and few enough to give up quickly on a fabric
// that is no grid.
std::ptrdiff_t step_allowance(std::size_t switches) { return static_cast<std::ptrdiff_t>(20'000 + (1'000 * switches)); }

// A quick test that rejects most other shapes. In a grid, two steps round a corner can nearly always be taken in the
// other order, which closes a square; and no switch is two steps away by more than two paths.
bool closes_squares(const Neighbours& neighbours, SwitchId centre) {
    Indexed<SwitchId, unsigned> ways(neighbours.size());
    for (const SwitchId near : neighbours[centre])
        for (const SwitchId far : neighbours[near]) ways[far] += far == centre ? 0 : 1;
    const std::size_t degree = neighbours[centre].size();
    const auto squares = static_cast<std::size_t>(std::ranges::count(ways, 2));
    return std::ranges::max(ways) <= 2 && (degree <= 4 || squares * 8 >= degree * (degree - 2));
}

}  // namespace

std::optional<Mesh> analyse_mesh(const SwitchGraph& graph) {
    if (graph.switches().size() < 2) return std::nullopt;
    const Neighbours neighbours = graph.neighbours();
    // Start where the least is missing.
    const SwitchId origin = std::ranges::max(graph.switches(), {}, [&](SwitchId id) {
        std::size_t around = 0;
        for (const SwitchId next : neighbours[id]) around += neighbours[next].size();
        return std::pair(neighbours[id].size(), around);
    });
    const std::vector<SwitchId> order = placing_order(neighbours, {origin});
    if (order.size() != graph.switches().size() || !closes_squares(neighbours, origin)) return std::nullopt;

    Size fabric{.switches = order.size(), .degree = neighbours[origin].size()};
    for (const SwitchId id : order) fabric.links += neighbours[id].size();
    fabric.links /= 2;
    std::vector<Shape> shapes;
    add_shapes({}, fabric, shapes);
    std::ranges::stable_sort(shapes, {}, [](const Shape& shape) { return shape.size.links + shape.size.switches; });

    const MeshAnchor anchor{origin};
    std::ptrdiff_t total = 20 * step_allowance(order.size());
    for (const Shape& shape : shapes) {
        std::ptrdiff_t steps = std::min(total, step_allowance(order.size()));
        total -= steps;
        if (auto mesh = GridFitter(neighbours, order, shape.axes, anchor).run(graph, steps)) return mesh;
        total += steps;
        if (total <= 0) break;
    }
    return std::nullopt;
}

std::optional<Mesh> fit_mesh(const SwitchGraph& graph, const std::vector<Axis>& axes, const MeshAnchor& anchor) {
    const Neighbours neighbours = graph.neighbours();
    std::vector<SwitchId> first{anchor.origin};
    for (const auto& [heading, id] : anchor.neighbours) {
        if (std::ranges::count(neighbours[anchor.origin], id) == 0 || std::ranges::count(first, id) != 0)
            return std::nullopt;
        first.push_back(id);
    }
    const std::vector<SwitchId> order = placing_order(neighbours, first);
    if (order.size() != graph.switches().size() || order.size() > place_count(axes)) return std::nullopt;
    std::ptrdiff_t steps = 20 * step_allowance(order.size());
    return GridFitter(neighbours, order, axes, anchor).run(graph, steps);
}

}  // namespace weft
