// Makes fabrics of the usual shapes, whole or damaged, for tests, benchmarks and `weft generate`.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Builds a fabric, without LIDs, from a recipe like "fattree3 24" or "torus 6x6x6 2 --fail-links 3 --seed 7". The same
// recipe always gives the same fabric. Hosts are the first nodes, named from node00000 up in the order of their
// cabling; GUIDs are random. Whatever the damage cuts off from the first host is left out, as discovery would not find
// it.
Result<Topology> generate_fabric(std::string_view recipe);

// The shapes and options, one to a line.
std::string fabric_recipe_help();

}  // namespace weft
