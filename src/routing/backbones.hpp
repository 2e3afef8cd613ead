#pragma once

#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

// Makes each backbone span every piece of the graph, keeping the cables that it has where they are usable and safe, and
// adds its turns. If there are no backbones, it grows one from each of `roots`, or from a switch of its own choice.
// One that cannot be made safe gives its place to a copy of another, or is left out if it is new. False if none is
// safe.
[[nodiscard]] bool mend_backbones(const SwitchGraph& graph, FabricTurns& turns, std::vector<SpanningTree>& backbones,
                                  std::span<const SwitchId> roots = {});

// The same for those at the given indices alone. The others must be whole, and their turns among `turns`.
[[nodiscard]] bool mend_cut_backbones(const SwitchGraph& graph, FabricTurns& turns,
                                      std::vector<SpanningTree>& backbones, std::span<const std::size_t> cut);

}  // namespace weft
