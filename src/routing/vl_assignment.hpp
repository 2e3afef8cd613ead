// Which SLs and VLs a routing uses.
//
// Routes that would form a credit loop on one VL can be made safe by spreading them over several, since each VL has
// buffers of its own. A packet cannot choose its VL: the SA gives each path an SL, and each switch maps that SL to a
// VL.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "fabric/topology.hpp"

namespace weft {

// One SL2VL table: the VL for each of the 16 SLs.
using Sl2VlMap = std::array<Vl, 16>;

// The default is one VL. Such a routing is safe whatever SLs hosts use and however ports map them, since its links have
// no cycle at all.
struct VlAssignment {
    // VLs [first, first + count) carry the routes.
    std::uint8_t first = 0;
    std::uint8_t count = 1;

    // The SL of each path, by source switch and then destination switch; empty on one VL. It is the same in both
    // directions, since a connection's replies use the SL of its requests.
    Indexed<SwitchId, Indexed<SwitchId, Sl>> sls;
    // The SL of multicast groups.
    Sl multicast_sl;
    // The bits of an SL that QoS policy may still set, because they select a separate set of VLs that is just as safe.
    std::uint8_t free_sl_bits = 0;

    // Which of `maps` each switch uses for each pair of ports: by switch, then `input * ports + output`, with port 0
    // counted. If this is empty, SL n uses VL n everywhere.
    Indexed<SwitchId, std::vector<std::uint8_t>> map_choices;
    std::vector<Sl2VlMap> maps;

    // Whether the routing is safe only with its own SLs. QoS policy then cannot choose the SL of a path or a group.
    [[nodiscard]] bool prescribes_sls() const { return count > 1 || first > 0; }

    [[nodiscard]] Sl sl_between(SwitchId from, SwitchId to) const {
        return sls.has(from) && sls[from].has(to) ? sls[from][to] : Sl{first};
    }

    [[nodiscard]] Vl vl_for(const Topology& topology, SwitchId at, PortNum input, PortNum output, Sl sl) const {
        if (!map_choices.has(at) || map_choices[at].empty()) return Vl{sl.value()};
        return maps[map_choices[at][(input.value() * topology.node_of(at).ports.size()) + output.value()]][sl.value()];
    }
};

}  // namespace weft
