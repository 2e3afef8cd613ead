// Layered routing: routes that hold a credit loop on one VL are dealt out over several, so that the turns on each VL
// have no cycle. All routes between two switches share a VL, in both directions, and SL n uses VL n.
#pragma once

#include <vector>

#include "routing/engines/stage.hpp"
#include "routing/routes.hpp"
#include "routing/turn_graph.hpp"

namespace weft {

struct Layers {
    // The turns on each VL. If this is empty, routes may take any turn, safe or not.
    std::vector<TurnGraph> turns;
    // The VL of each pair of switches, counted from the first VL in use; empty if all use that one.
    Indexed<SwitchId, Indexed<SwitchId, Sl>> pair_vls;
    // The spanning tree for multicast, and for routes that find no other way. Its turns are on the first VL.
    SpanningTree backbone;

    [[nodiscard]] unsigned vl(SwitchId from, SwitchId to) const {
        return pair_vls.empty() ? 0 : pair_vls[from][to].value();
    }
};

// How many data VLs every link in use has, hosts' links included.
unsigned common_vls(const SwitchGraph& graph);

// `count` VLs that each hold the turns of the backbone alone.
Layers layers_around(const SwitchGraph& graph, SpanningTree backbone, unsigned count);

// Gives each pair of switches a VL on which its routes, in both directions, close no cycle, and then evens out the
// number of pairs on each VL. VLs that stay empty are dropped. False if some pair fits on no VL. With `place_anyway`
// such a pair still gets a VL, but its turns are not added, and the caller must route it again.
enum class UnfitPairs : std::uint8_t { give_up, place_anyway };
bool assign_vls(const SwitchGraph& graph, const Lfts& tables, Layers& layers, const Stage& stage,
                UnfitPairs unfit_pairs = UnfitPairs::give_up);

// The finished routing, with the layers on the VLs from `first_vl` on.
Routes layered_routes(Lfts tables, Layers layers, Vl first_vl = {});

}  // namespace weft
