// Moves single entries, so that a job's all-to-all flows meet fewer others. For one port after another, each switch on
// the way takes the hop on which the flows that pass it meet the fewest. That pays where cables run in parallel, or a
// fabric is worn or uneven.
#pragma once

#include "routing/jobs/step_loads.hpp"

namespace weft {

void move_hops(const JobFabric& fabric, RouteEditor& editor, StepLoads& loads, const SpreadLimits& limits);

}  // namespace weft
