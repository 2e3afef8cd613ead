// The P_Key of a partition that gives none depends on the edits that a manager has seen. One that takes over with
// another history must not give a running partition a new key, so it looks at which key the members hold.
#pragma once

#include <memory>
#include <vector>

#include "sm/context.hpp"

namespace weft {

// Once in a term, before any P_Key is written. It reads nothing if the file gives every key.
Task<> find_chosen_keys(Context& context, const std::vector<PortRef>& ports);

// Context::config, with the keys that were found in place of those chosen. It is the same object until a reload.
const std::shared_ptr<const Config>& with_found_keys(const Context& context);

}  // namespace weft
