// The running fabric against the plan that the option cabling_plan_file names.
#pragma once

#include <optional>

#include "fabric/cabling/check.hpp"
#include "snapshot/snapshot.hpp"

namespace weft {

// None if the option names no plan. If its file could not be read, the report has an error that says so.
// This reads the whole topology, so keep the report until the snapshot has another topology or config.
std::optional<CablingReport> check_cabling(const Snapshot& snapshot);

// Of the nodes that the node name map renames.
OwnDescriptions own_descriptions(const Snapshot& snapshot);

}  // namespace weft
