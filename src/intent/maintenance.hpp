// Edits of what is under maintenance. Like a drain, maintenance holds a place, whatever device comes to stand there.
#pragma once

#include "fabric/topology.hpp"
#include "store/planned_work.hpp"

namespace weft {

// Its key in PlannedWork::maintenance.
std::string maintenance_key(const Maintenance& work);

// What is under maintenance already keeps its record, and its note unless the new one has a reason.
void start_maintenance(PlannedWork& planned, const Maintenance& work);
void end_maintenance(PlannedWork& planned, const std::string& key);

// Adds each device that has taken the place of one under maintenance. A new switch also takes over the old one's
// drain and disabled ports.
void follow_swaps(PlannedWork& planned, const Topology& topology);

}  // namespace weft
