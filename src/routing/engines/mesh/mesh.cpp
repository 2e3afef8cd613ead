#include "routing/engines/mesh/mesh.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace weft {

Mesh::Mesh(const SwitchGraph& graph, std::vector<Axis> axes, std::span<const int> coordinates)
    : graph_(&graph), axes_(std::move(axes)), places_(graph.switch_slots()), headings_(graph.channel_count()) {
    Place count = 1;
    for (const Axis& axis : axes_) strides_.push_back(std::exchange(count, count * axis.size));
    occupants_.resize(count);
    neighbours_.resize(count * axes_.size() * 2);
    for (const SwitchId id : graph.switches()) {
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            places_[id] += coordinates[(id.value() * axes_.size()) + axis] * strides_[axis];
        occupants_[places_[id]] = id;
    }
    for (const ChannelId channel : graph.channels()) {
        const Place from = places_[graph[channel].from], to = places_[graph[channel].to];
        Heading& heading = headings_[channel];
        while (coordinate(from, heading.axis) == coordinate(to, heading.axis)) ++heading.axis;
        if (beside(from, heading) != to) heading.sign = -1;
        neighbours_[slot(from, heading)] = graph[channel].to;
    }
}

std::optional<Mesh::Place> Mesh::beside(Place place, Heading heading) const {
    const auto [size, wraps] = axes_[heading.axis];
    const int next = coordinate(place, heading.axis) + heading.sign;
    if (!wraps && (next < 0 || next == size)) return std::nullopt;
    return moved(place, heading.axis, (next + size) % size);
}

bool Mesh::is_whole_ring(Place place, std::size_t axis) const {
    for (int at = 0; at < axes_[axis].size; ++at)
        if (!neighbour(moved(place, axis, at), {axis, 1})) return false;
    return true;
}

std::string Mesh::shape() const {
    std::vector<Axis> shown = axes_;
    std::erase(shown, Axis{});
    const auto pairs = static_cast<std::size_t>(std::ranges::count(shown, Axis{2, false}));
    if (pairs == shown.size() && pairs > 2) {
        const std::string torus = fmt::format(" (torus {})", fmt::join(std::vector(pairs / 2, 4), "x"));
        return fmt::format("hypercube of {} dimensions{}", pairs, pairs % 2 == 0 ? torus : "");
    }
    const bool is_torus = std::ranges::any_of(shown, &Axis::wraps);
    if (is_torus && pairs > 1) {
        std::erase(shown, Axis{2, false});
        shown.insert(shown.end(), pairs / 2, {4, true});
        shown.insert(shown.end(), pairs % 2, {2, false});
        std::ranges::stable_sort(shown, std::greater{}, &Axis::size);
    }
    std::vector<std::string> sizes;
    sizes.reserve(shown.size());
    for (const auto [size, wraps] : shown)
        sizes.push_back(fmt::format("{}{}", size, is_torus && !wraps && size > 2 ? "(open)" : ""));
    if (shown.size() == 1) return fmt::format("{} of {}", is_torus ? "ring" : "line", sizes[0]);
    return fmt::format("{} {}", is_torus ? "torus" : "mesh", fmt::join(sizes, "x"));
}

std::string Mesh::description() const {
    const std::size_t switches = place_count() - graph_->switches().size(), links = damage().size() - switches;
    std::string text = shape();
    if (switches > 0) text += " less " + counted(switches, "switch", "switches");
    if (links > 0) text += (switches > 0 ? " and " : " less ") + counted(links, "link");
    return text;
}

std::vector<std::string> Mesh::damage() const {
    const Topology& topology = graph_->topology();
    std::vector<std::string> clauses;
    for (Place at = 0; at < place_count(); ++at) {
        std::vector<int> coordinates;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            coordinates.push_back(coordinate(at, axis));
            const std::optional<Place> next = beside(at, {axis, 1});
            if (occupant(at) && next && occupant(*next) && !neighbour(at, {axis, 1}))
                clauses.push_back(fmt::format("no cable between {} and {}", topology.name(occupant(at)),
                                              topology.name(occupant(*next))));
        }
        if (!occupant(at)) clauses.push_back(fmt::format("no switch at ({})", fmt::join(coordinates, ",")));
    }
    return clauses;
}

}  // namespace weft
