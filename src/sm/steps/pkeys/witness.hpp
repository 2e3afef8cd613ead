// For a manager that is about to lead, and could not ask a peer for its orders: the P_Key tables that another master
// wrote are the only sign of what that one revoked.
#pragma once

#include "intent/intent.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

// Reads those tables, and puts each key that they lack into the intent as withheld.
Task<> take_fabric_as_witness(Subnet& subnet, IntentKeeper& intent);

Diagnostic warning_of(const WithheldKeys& withheld, const Topology& topology);

}  // namespace weft::sm
