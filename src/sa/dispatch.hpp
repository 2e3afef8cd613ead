// The table of the SA's methods and attributes.
#pragma once

#include "sa/registrations/registry.hpp"

namespace weft::sa {

// Hands a query to the handler of its method and attribute, and returns that handler's status.
wire::Status dispatch(SaState& state, Registry& registry, Query& query);

}  // namespace weft::sa
