// Routes spread over lanes, with SL n on lane n, so that no lane holds a cycle.
#pragma once

#include <vector>

#include "routing/general/stage.hpp"
#include "routing/routes.hpp"
#include "routing/turn_graph.hpp"

namespace weft {

struct Layers {
    // One for each lane. With none at all, routes may take any turn.
    std::vector<TurnGraph> turns;
    // The lane of each pair of switches, counted from 0; empty if all use the first.
    Indexed<SwitchId, Indexed<SwitchId, Sl>> levels;
    // Its turns are in the first lane.
    SpanningTree backbone;

    [[nodiscard]] unsigned lane(SwitchId from, SwitchId to) const {
        return levels.empty() ? 0 : levels[from][to].value();
    }
};

// The data lanes that every link in use has, hosts' links included.
unsigned common_lanes(const SwitchGraph& graph);

// The shortest ways to a switch in the middle of each piece.
SpanningTree central_tree(const SwitchGraph& graph);

bool is_branch(const SwitchGraph& graph, const SpanningTree& tree, ChannelId channel);
// Every turn from one branch of the tree into another.
std::vector<TurnGraph::Turn> tree_turns(const SwitchGraph& graph, const SpanningTree& tree);
// Adds them all, or none if they would close a cycle.
bool add_tree_turns(const SwitchGraph& graph, const SpanningTree& tree, TurnGraph& turns);

// `count` lanes that each hold the turns of the backbone alone.
Layers layers_around(const SwitchGraph& graph, SpanningTree backbone, unsigned count);

// Puts the routes between each two switches, in both directions, in a lane that stays free of cycles, and then
// evens out the lanes in use. Lanes that stay empty are dropped. False if some pair fits nowhere; with `place_anyway`
// such a pair still gets a lane, though its turns do not.
enum class Leftovers : std::uint8_t { give_up, place_anyway };
bool assign_lanes(const SwitchGraph& graph, const ForwardingTables& tables, Layers& layers, const Stage& stage,
                  Leftovers leftovers = Leftovers::give_up);

Routes layered_routes(ForwardingTables tables, Layers layers, Vl first_lane = {});

}  // namespace weft
