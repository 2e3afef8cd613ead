// Whether routes that are already on the switches may stay, in place of a fresh routing.
#pragma once

#include "planner/fresh_routing.hpp"

namespace weft {

// Whether `tables` give at least `share` of the bandwidth of `rival`, under both shifts and random traffic.
bool keeps_up_with(const Topology& topology, const ForwardingTables& tables, const ForwardingTables& rival,
                   double share);

// Keeps as much of `found` as is safe, and fills in the rest. The result shares every table that needed no change.
// A refusal without a reason means that there was too little to speak of.
Result<VerifiedRoutes, Refusal> adopt(const Topology& topology, const ForwardingTables& found,
                                      const VerifiedRoutes& fresh, IncrementalVerifier& verifier);

}  // namespace weft
