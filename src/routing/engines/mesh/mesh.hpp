// A fabric seen as a mesh or torus: the coordinates of each switch, and the direction of each cable. Dimension-order
// routing needs these, and switches do not report them, so they are worked out from the cabling.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

struct Axis {
    int size = 1;
    bool wraps = false;  // never below size 3

    bool operator==(const Axis&) const = default;
};

// One step along an axis: `sign` is 1 or -1.
struct Heading {
    std::size_t axis = 0;
    int sign = 1;

    bool operator==(const Heading&) const = default;
};

// Where each switch of a fabric stands in a grid. Switches and cables may be missing.
class Mesh {
public:
    // A position in the grid, as one number.
    using Place = std::uint32_t;

    // `coordinates` holds one for each axis, for each SwitchId in turn. The graph must outlive the mesh.
    Mesh(const SwitchGraph& graph, std::vector<Axis> axes, std::span<const int> coordinates);

    [[nodiscard]] const SwitchGraph& graph() const { return *graph_; }
    [[nodiscard]] std::span<const Axis> axes() const { return axes_; }
    [[nodiscard]] std::size_t place_count() const { return occupants_.size(); }

    [[nodiscard]] Place place(SwitchId id) const { return places_[id]; }
    // None if that switch is missing.
    [[nodiscard]] SwitchId occupant(Place place) const { return occupants_[place]; }
    [[nodiscard]] int coordinate(Place place, std::size_t axis) const {
        return static_cast<int>(place / strides_[axis]) % axes_[axis].size;
    }
    // The place on the same line along `axis` that has this coordinate.
    [[nodiscard]] Place moved(Place place, std::size_t axis, int to) const {
        return place + ((to - coordinate(place, axis)) * strides_[axis]);
    }
    // Nothing past the edge of an open axis.
    [[nodiscard]] std::optional<Place> beside(Place place, Heading heading) const;
    // The switch that a cable leads to in that direction, or none.
    [[nodiscard]] SwitchId neighbour(Place place, Heading heading) const { return neighbours_[slot(place, heading)]; }
    [[nodiscard]] Heading heading(ChannelId channel) const { return headings_[channel]; }
    // Whether the line through a place closes on itself, with every switch and cable there.
    [[nodiscard]] bool is_whole_ring(Place place, std::size_t axis) const;

    // "torus 6x6x6", "mesh 8x8", "hypercube of 5 dimensions"
    [[nodiscard]] std::string shape() const;
    // The shape and how much of it is missing: "torus 6x6x6 less 1 switch and 3 links"
    [[nodiscard]] std::string description() const;
    // One clause for each missing switch, and for each missing link between switches that are there.
    [[nodiscard]] std::vector<std::string> damage() const;

private:
    [[nodiscard]] std::size_t slot(Place place, Heading heading) const {
        return (((place * axes_.size()) + heading.axis) * 2) + (heading.sign > 0 ? 1 : 0);
    }

    const SwitchGraph* graph_;
    std::vector<Axis> axes_;
    std::vector<Place> strides_;
    Indexed<SwitchId, Place> places_;
    std::vector<SwitchId> occupants_, neighbours_;
    Indexed<ChannelId, Heading> headings_;
};

// Finds the grid that the switches fill best, if they fill most of one, whatever their ports and however many cables
// run in parallel. A ring of 4 comes out as two axes of 2, which is the same graph and needs no second VL.
std::optional<Mesh> analyse_mesh(const SwitchGraph& graph);

// What fixes the position of a grid whose sizes are known: one switch, its coordinates on the axes that wrap, and the
// directions of some of its neighbours.
struct MeshAnchor {
    SwitchId origin;
    std::vector<int> coordinates;
    std::vector<std::pair<Heading, SwitchId>> neighbours;
};

// Places the switches in a grid whose sizes are known. Nothing if the cabling does not fit it.
std::optional<Mesh> fit_mesh(const SwitchGraph& graph, const std::vector<Axis>& axes, const MeshAnchor& anchor);

}  // namespace weft
