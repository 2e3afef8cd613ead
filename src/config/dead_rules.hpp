// Finds entries of partitions.conf and rules of qos-policy.conf that are legal but can never take effect, for `weft
// check`.
#pragma once

#include "config/config.hpp"
#include "fabric/topology.hpp"

namespace weft {

Diagnostics find_dead_rules(const Config& config);
// The QoS rules that match no port of this fabric.
Diagnostics find_dead_rules(const Config& config, const Topology& topology);

// How many ports each QoS rule's sources and destinations hold.
struct RuleReach {
    std::size_t sources = 0, destinations = 0;
};
std::vector<RuleReach> reach_of_rules(const Config& config, const Topology& topology);

}  // namespace weft
