#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "fabric/topology.hpp"

namespace weft {

// The lane for each of the 16 service levels.
using LaneMap = std::array<Vl, 16>;

// How a routing spreads over virtual lanes. The default is one lane: it is then safe whatever SLs hosts use and however
// ports map them, since its links have no cycle at all.
struct Lanes {
    // Lanes [first, first + count) carry the routes.
    std::uint8_t first = 0;
    std::uint8_t count = 1;

    // By source switch, then destination switch; empty on one lane. It is the same in both directions, since a
    // connection's replies use the SL of its requests.
    Indexed<SwitchId, Indexed<SwitchId, Sl>> levels;
    // The SL of multicast groups.
    Sl multicast_level;
    // Bits that QoS policy may set in a path's SL, since they lead to lanes of their own that are as safe.
    std::uint8_t free_level_bits = 0;

    // By switch, then `input * ports + output` with port 0 counted: an index into `maps`. If this is empty, SL n uses
    // lane n everywhere.
    Indexed<SwitchId, std::vector<std::uint8_t>> map_choices;
    std::vector<LaneMap> maps;

    // If so, policy has no say in the SL of a path or a group.
    [[nodiscard]] bool prescribes_levels() const { return count > 1 || first > 0; }

    [[nodiscard]] Sl level(SwitchId from, SwitchId to) const {
        return levels.has(from) && levels[from].has(to) ? levels[from][to] : Sl{first};
    }

    [[nodiscard]] Vl lane(const Topology& topology, SwitchId at, PortNum input, PortNum output, Sl sl) const {
        if (!map_choices.has(at) || map_choices[at].empty()) return Vl{sl.value()};
        return maps[map_choices[at][(input.value() * topology.node_of(at).ports.size()) + output.value()]][sl.value()];
    }
};

}  // namespace weft
