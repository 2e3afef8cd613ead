#pragma once

#include <vector>

#include "sm/context.hpp"

namespace weft {

// Enables or disables FDR10, for the link's next training, on those of these switch ports where it can matter:
// Mellanox's, on links that PortInfo shows as QDR. Active ports are passed over unless `all`.
Task<> program_fdr10(Context& context, std::vector<PortRef> ports, bool all);

}  // namespace weft
