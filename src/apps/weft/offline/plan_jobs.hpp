// `weft plan` with jobs: what a placement gets of the fabric, before and after the manager is told of it.
#pragma once

#include "apps/weft/inputs.hpp"
#include "apps/weft/offline/results.hpp"

namespace weft::cli {

// Reads --job and --jobs, and places them on `damaged`: the routed fabric, less what --without names. The field
// `loss` is left to the caller.
JobForecast forecast_jobs(const Invocation& invocation, const RoutingJob& routed, const Topology& damaged);

}  // namespace weft::cli
