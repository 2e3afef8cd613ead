// Gives LIDs to a fabric that was generated or read from a file, so that it can be routed offline.
#pragma once

#include <cstdint>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Gives the lowest free LIDs to every present port that has none: 2^lmc to a host, and one to anything else. If there
// are too few, nothing changes.
Result<Done> assign_missing_lids(Topology& topology, std::uint8_t lmc = 0);

}  // namespace weft
