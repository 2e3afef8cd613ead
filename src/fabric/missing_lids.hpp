#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// For offline work: gives the lowest free LIDs to every present port that has none, 2^lmc to a host and one to anything
// else. If they do not fit, nothing changes.
Result<Done> assign_missing_lids(Topology& topology, std::uint8_t lmc = 0);

}  // namespace weft
