// The verifier's full check, for any routing on any VLs. It follows every route hop by hop, notes which buffer waits
// for which, and looks for a cycle among those waits.
#pragma once

#include <span>

#include "verify/verifier.hpp"

namespace weft {

enum class Scope { everything, host_routes };

// Counts the faults, and names one example of each kind.
Verdict check_every_route(const Topology& topology, const Routes& routes, Scope scope,
                          std::span<const Turn> extra_turns = {}, const std::stop_token& stop = {});

}  // namespace weft
