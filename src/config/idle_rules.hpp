// Rules of the policy files that are legal, but can never take effect. For `weft check`.
#pragma once

#include "config/config.hpp"
#include "fabric/topology.hpp"

namespace weft {

Diagnostics find_idle_rules(const Config& config);
// Those that match nothing in this fabric.
Diagnostics find_idle_rules(const Config& config, const Topology& topology);

// How many ports each QoS rule's sources and destinations hold.
struct RuleReach {
    std::size_t sources = 0, destinations = 0;
};
std::vector<RuleReach> reach_of_rules(const Config& config, const Topology& topology);

}  // namespace weft
