// Routing on a grid, one axis after another. No cycle can then leave a line, and only whole rings need more care.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "routing/general/layers.hpp"
#include "routing/mesh/mesh.hpp"
#include "routing/port_balancer.hpp"

namespace weft {

// A tree that runs from its root along each axis in turn, and does not cross from the last coordinate of a whole ring
// to the first. Roots are tried from the middle outward, until such a tree is accepted.
std::optional<SpanningTree> comb_tree(const Mesh& mesh, const std::function<bool(const SpanningTree&)>& accept);

// On each lane, every whole ring has a wall: one switch that no route passes straight through. A route takes a lane
// whose walls are not in its way. The first lane's are at coordinate 0.
class Walls {
public:
    // The fewest lanes that leave every pair of switches a shortest path.
    static Walls fewest(const Mesh& mesh);
    // On at most so many lanes. If they are too few, not every shortest path has a lane.
    static Walls within(const Mesh& mesh, unsigned lanes);

    [[nodiscard]] unsigned lane_count() const { return lane_count_; }
    // Those that keep to dimension order as far as any does.
    [[nodiscard]] ForwardingTables shortest_paths(const PortSettings& settings) const;
    // `count` lanes with a backbone, of which the first lane_count() hold the turns of dimension order.
    [[nodiscard]] Layers layers(unsigned count) const;

private:
    Walls(const Mesh& mesh, unsigned lane_count) : mesh_(&mesh), lane_count_(lane_count), walls_(mesh.axes().size()) {}

    [[nodiscard]] int way(std::size_t axis, int from, int to) const;
    [[nodiscard]] unsigned lanes_barred(std::size_t axis, int from, int to, int sign) const;
    [[nodiscard]] unsigned most_lanes_barred(std::size_t axis) const;
    unsigned space_out(std::size_t axis);
    void add_turns(unsigned lane, TurnGraph& turns) const;

    const Mesh* mesh_;
    unsigned lane_count_;
    std::vector<std::vector<int>> walls_;  // by axis, then lane; empty for an axis that needs none
};

}  // namespace weft
