// Lets two ports of a job trade their routes, where the job's flows then meet less often.
//
// A good static routing gives each port a way down of its own. To move one entry would put flows onto another port's
// way down, so it never pays. A trade leaves every way down with one port, and hosts outside the job lose nothing by
// it. Ports trade if they are on one switch, or are reached through the same neighbour of their switches.
#pragma once

#include "routing/jobs/step_loads.hpp"

namespace weft {

void trade_routes(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits);

}  // namespace weft
