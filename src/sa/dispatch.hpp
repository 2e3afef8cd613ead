#pragma once

#include "sa/registry.hpp"

namespace weft::sa {

// Hands a query to the handler of its method and attribute, and returns that handler's status.
wire::Status dispatch(Context& context, Registry& registry, Query& query);

}  // namespace weft::sa
