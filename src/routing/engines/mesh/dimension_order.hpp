// Dimension-order routing on a mesh or torus: a packet travels along the first axis, then the second, and so on.
//
// No turn leads back to an earlier axis, so a credit loop could only run round one ring of a torus. To prevent that,
// each unbroken ring has a "wall" on each VL: one switch that no route on that VL passes straight through. The VLs have
// their walls in different places, and a route takes a VL whose walls are not in its way.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "routing/engines/general/layers.hpp"
#include "routing/engines/mesh/mesh.hpp"
#include "routing/engines/port_balancer.hpp"

namespace weft {

// A spanning tree that suits dimension order, shaped like a comb: it runs from its root along each axis in turn, and
// does not cross from the last coordinate of an unbroken ring to the first. Roots are tried from the middle outward,
// until `accept` takes the tree.
std::optional<SpanningTree> comb_tree(const Mesh& mesh, const std::function<bool(const SpanningTree&)>& accept);

// Where the walls are on each VL. Those of the first VL are at coordinate 0.
class DimensionOrder {
public:
    // On the fewest VLs that leave every pair of switches a shortest path.
    static DimensionOrder fewest(const Mesh& mesh);
    // On at most so many VLs. If they are too few, not every shortest path has a VL.
    static DimensionOrder within(const Mesh& mesh, unsigned vls);

    // Shortest paths that keep to dimension order as far as the missing cables allow.
    [[nodiscard]] Lfts shortest_paths(const PortSettings& settings) const;
    // `count` layers with a backbone. Those for which there are walls start with the turns of dimension order.
    [[nodiscard]] Layers layers(unsigned count) const;

private:
    DimensionOrder(const Mesh& mesh, unsigned vl_count)
        : mesh_(&mesh), vl_count_(vl_count), walls_(mesh.axes().size()) {}

    [[nodiscard]] int direction(std::size_t axis, int from, int to) const;
    [[nodiscard]] unsigned vls_barred(std::size_t axis, int from, int to, int sign) const;
    [[nodiscard]] unsigned most_vls_barred(std::size_t axis) const;
    unsigned space_out(std::size_t axis);
    void add_turns(unsigned vl, TurnGraph& turns) const;

    const Mesh* mesh_;
    unsigned vl_count_;
    std::vector<std::vector<int>> walls_;  // the coordinate, by axis and then VL; empty if the axis needs none
};

}  // namespace weft
