// What routing afresh would do to a running fabric, worked out beside the manager's own planner.
#pragma once

#include "planner/planner.hpp"
#include "verify/traffic.hpp"

namespace weft {

struct ReroutingPreview {
    std::shared_ptr<const Routes> routes;
    std::size_t entries = 0, switches = 0;  // LFT entries that would change, and the switches that hold them
    Bandwidth now, after;
    bool loses_packets = false;  // some entries would be blank for a moment
    Diagnostics warnings;
};

// It keeps to the calling thread, and so leaves the whole thread pool to repairs.
Result<ReroutingPreview> preview_rerouting(const Topology& topology, const RoutingOptions& options,
                                           const Lfts& installed);

}  // namespace weft
