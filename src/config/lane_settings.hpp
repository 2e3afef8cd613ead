// The qos_ keys, as they apply to one kind of port.
#pragma once

#include "config/config.hpp"
#include "fabric/topology.hpp"

namespace weft {

// As the operator gave them.
const LaneSettings& own_lane_settings(const Config& config, NodeType type, PortNum port);
// With nothing left unset, and a lane for each of the 16 levels.
LaneSettings lane_settings_for(const Config& config, NodeType type, PortNum port);

// Service levels that the policy hands out, but on which no packet would arrive.
Diagnostics find_dead_levels(const Config& config);

}  // namespace weft
