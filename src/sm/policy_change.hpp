// What a new configuration means for a running fabric.
#pragma once

#include "sm/context.hpp"

namespace weft {

// Marks what may now differ, forgets what is no longer known well enough, and logs who gains or loses a membership.
// Returns whether the fabric must be routed afresh.
bool take_in_new_config(Context& context, const Config& before);

// Warnings of parts of the policy that do nothing on this fabric or with this routing.
Diagnostics idle_policy(const Context& context);

}  // namespace weft
