#pragma once

#include <span>

#include "verify/verifier.hpp"

namespace weft {

enum class Scope { everything, host_routes };

// The thorough check: follows every route on its lanes, counts the faults and names one of each kind.
Verdict examine(const Topology& topology, const Routes& routes, Scope scope, std::span<const Turn> extra_turns = {});

}  // namespace weft
