// Moves routes that work toward better ones without losing a packet, and stops short where that cannot be done.
#pragma once

#include <algorithm>
#include <optional>

#include "planner/fresh_routing.hpp"
#include "routing/transition.hpp"

namespace weft {

struct Migration {
    VerifiedRoutes result;
    Transition transition;
    double share = 1;  // of the goal's bandwidth
};

inline std::size_t count_waits(const Transition& waves) { return std::ranges::count_if(waves, &Wave::then_drain); }

// `standing` has the lanes and backbones that are in force, and the tables that the switches hold. What is broken in
// those is mended first. The SLs stay. Nothing if the tables cannot be made safe as they are.
std::optional<Migration> migrate(const Topology& topology, const Routes& standing, const Routes& goal,
                                 std::size_t most_waits = SIZE_MAX);

// Whether two routings give the same SLs between the switches that have hosts in both topologies.
bool has_same_levels(const Topology& before, const Lanes& old_lanes, const Topology& now, const Lanes& lanes);

}  // namespace weft
