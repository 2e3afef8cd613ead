#pragma once

#include <vector>

#include "sm/context.hpp"

namespace weft {

// Makes each of these end ports a full member of the default partition, moving no entry that it already has.
Task<> program_pkeys(Context& context, const std::vector<PortRef>& ports);

}  // namespace weft
