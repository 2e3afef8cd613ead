// Recognises a dragonfly, so that reports can name the fabric's shape. Routes do not depend on it.
#pragma once

#include <optional>
#include <string>

#include "routing/switch_graph.hpp"

namespace weft {

// "dragonfly of 19 groups", if the switches fall into groups of which most pairs are joined directly. A group is a full
// mesh, or in a dragonfly+ a tree of two levels.
std::optional<std::string> describe_dragonfly(const SwitchGraph& graph);

}  // namespace weft
