// Whether routes that are already on the switches may stay, in place of a fresh routing.
#pragma once

#include <optional>

#include "planner/fresh_routing.hpp"

namespace weft {

struct Overlap {
    std::size_t wanted = 0;     // entries of the fresh routing
    std::size_t filled = 0;     // of those, the ones that have some port now
    std::size_t differing = 0;  // of those, the ones that have another
};
Overlap overlap_of(const ForwardingTables& found, const ForwardingTables& fresh);

// What `tables` give of the bandwidth of `rival`: the lesser of that under shifts and that under random traffic.
double share_of_bandwidth(const Topology& topology, const ForwardingTables& tables, const ForwardingTables& rival);

// Less the entries that loop, and those for LIDs that are out of reach.
ForwardingTables without_strays(const Topology& topology, const ForwardingTables& tables);

struct Adoption {
    VerifiedRoutes verified;
    bool is_fresh = false;        // the tables are just the fresh routing's
    bool levels_unknown = false;  // they need several lanes, and the SLs that went with them had to be made up
};

// Keeps as much of `found` as is safe, and fills in the rest. The result shares every table that needed no change.
// `recorded` are the SLs that were handed out with them, if those are known. A refusal without a reason means that
// there was too little to speak of.
Result<Adoption, Refusal> adopt(const Topology& topology, const ForwardingTables& found,
                                const std::optional<Lanes>& recorded, const VerifiedRoutes& fresh,
                                const RoutingOptions& options, IncrementalVerifier& verifier);

}  // namespace weft
