// Routes a whole fabric from scratch. It runs the operator's list of engines until one gives routes that pass the
// verifier.
#pragma once

#include "base/result.hpp"
#include "routing/options.hpp"
#include "verify/verifier.hpp"

namespace weft {

struct VerifiedRoutes {
    Routes routes;
    Verdict verdict;
};

// Whether routes with this verdict may be installed.
bool is_acceptable(const Verdict& verdict, const RoutingOptions& options);

// Tries the listed engines in order, then `auto` unless `no_fallback`. The result's warnings say why any engine was
// passed over; so does the error if all were. Throws Cancelled soon after `options.stop` is set.
Result<VerifiedRoutes> route_afresh(const Topology& topology, const RoutingOptions& options,
                                    IncrementalVerifier& verifier);

}  // namespace weft
