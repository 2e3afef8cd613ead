// Migration: moves working routes toward a better routing without losing a packet or changing an SL.
//
// When cables or switches are added, nothing is broken, so nothing may be lost for the sake of using them. The goal's
// own tables often cannot be reached on those terms. The routes then go as far toward them as is safe, or are balanced
// afresh among the turns that are safe now, whichever gives more bandwidth.
#pragma once

#include <optional>

#include "planner/fresh_routing.hpp"
#include "routing/transition/transition.hpp"

namespace weft {

struct Migration {
    VerifiedRoutes result;
    Transition transition;
    double share = 1;  // of the goal's bandwidth
};

// `current` has the VLs and backbones that are in force, and the tables that the switches hold. Broken routes in those
// are mended first. Nothing if the tables cannot be made safe as they are. `stop` is looked at between its steps.
std::optional<Migration> migrate(const Topology& topology, const Routes& current, const Routes& goal,
                                 std::size_t most_waits = SIZE_MAX, const std::stop_token& stop = {});

// Whether two routings give the same SLs between the switches that have hosts in both topologies.
bool has_same_sls(const Topology& before, const VlAssignment& old_vls, const Topology& now, const VlAssignment& vls);

}  // namespace weft
