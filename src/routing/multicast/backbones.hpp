// Backbones: the spanning trees that a routing sets aside for multicast.
//
// Multicast packets wait for the same buffers as unicast ones, so their turns count toward credit loops too. Groups
// come and go too often to check each. Instead a few spanning trees are checked with the routing, and every group uses
// a part of one of them.
#pragma once

#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Makes each backbone span every piece of the graph, and adds its turns to `turns`. A backbone keeps those of its
// cables that are still usable and safe. One that cannot be made safe is replaced with a copy of another.
//
// If there are no backbones yet, it grows one from each of `roots` that allows it, or else one from a switch chosen
// here. False if no backbone is safe.
[[nodiscard]] bool mend_backbones(const SwitchGraph& graph, FabricTurns& turns, std::vector<SpanningTree>& backbones,
                                  std::span<const SwitchId> roots = {});

// The same, but only for the backbones at the indices in `cut`. The others must be whole, and their turns in `turns`.
[[nodiscard]] bool mend_cut_backbones(const SwitchGraph& graph, FabricTurns& turns,
                                      std::vector<SpanningTree>& backbones, std::span<const std::size_t> cut);

// A spanning tree of shortest paths to a switch in the middle of each connected piece.
SpanningTree central_tree(const SwitchGraph& graph);

// Whether the channel's cable is part of the tree.
bool is_branch(const SwitchGraph& graph, const SpanningTree& tree, ChannelId channel);
// Every turn from one branch of the tree into another.
std::vector<TurnGraph::Turn> tree_turns(const SwitchGraph& graph, const SpanningTree& tree);
// Adds all of tree_turns(), or none if they would close a cycle.
bool add_tree_turns(const SwitchGraph& graph, const SpanningTree& tree, TurnGraph& turns);

}  // namespace weft
