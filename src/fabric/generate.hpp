#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Builds a fabric, without LIDs, from words like "fattree3 24" or "torus 6x6x6 2 --fail-links 3 --seed 7". The same
// words always give the same fabric. Hosts are the first nodes, named node00000 and on in the order of their cabling;
// GUIDs are in no order. Whatever damage cuts off from the first host is left out, as discovery would leave it.
Result<Topology> generate_fabric(std::string_view recipe);

// The shapes and options, one to a line.
std::string fabric_recipe_help();

}  // namespace weft
