// Finds the parts of the policy that have no effect on this fabric or under this routing, so that they can be reported.
#pragma once

#include "sm/state/subnet.hpp"

namespace weft::sm {

Diagnostics idle_policy(const Subnet& subnet);

}  // namespace weft::sm
