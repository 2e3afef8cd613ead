// Adoption: a new master keeps the routes that it finds on the switches, whoever wrote them, so that a restart or a
// takeover disturbs no running job. They are kept as far as they are safe, and the gaps are filled in.
#pragma once

#include <optional>

#include "planner/fresh_routing.hpp"

namespace weft {

// The tables without the entries that are in a forwarding loop, or for a LID that cannot be reached.
Lfts without_strays(const Topology& topology, const Lfts& tables);

struct Adoption {
    VerifiedRoutes verified;
    bool is_fresh = false;     // the tables found are the fresh routing's
    bool sls_unknown = false;  // they need several VLs, but their SLs were not on record and are new
};

// Keeps as much of `found` as is safe, and fills in the rest. The result shares every table that needed no change.
// `recorded` are the SLs that were handed out with those tables, if they are known. A refusal with an empty reason
// means that the switches were mostly empty, which deserves no warning.
Result<Adoption, Refusal> adopt(const Topology& topology, const Lfts& found,
                                const std::optional<VlAssignment>& recorded, const VerifiedRoutes& fresh,
                                const RoutingOptions& options, IncrementalVerifier& verifier);

}  // namespace weft
