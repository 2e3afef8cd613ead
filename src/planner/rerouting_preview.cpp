#include "planner/rerouting_preview.hpp"

#include <tbb/task_arena.h>

namespace weft {
namespace {

Result<ReroutingPreview> plan_and_compare(const Topology& topology, const RoutingOptions& options,
                                          const Lfts& installed) {
    Planner planner(options);
    planner.set_options(options);
    const Result<Plan> plan = planner.plan(topology, installed);
    if (!plan) return plan.error();
    const Lfts& fresh = plan->routes->tables;
    ReroutingPreview preview{.routes = plan->routes,
                             .now = measure_bandwidth(topology, installed),
                             .after = measure_bandwidth(topology, fresh),
                             .loses_packets = blanks(plan->transition),
                             .warnings = plan->warnings};
    for (const SwitchId id : topology.switches()) {
        if (!topology[id].present) continue;
        std::size_t differing = 0;
        for (const Lid lid : NumberRange<Lid>(1, topology.highest_lid().value() + 1))
            differing += installed[id][lid] != fresh[id][lid];
        preview.entries += differing;
        preview.switches += differing > 0;
    }
    return preview;
}

}  // namespace

Result<ReroutingPreview> preview_rerouting(const Topology& topology, const RoutingOptions& options,
                                           const Lfts& installed) {
    Lfts tables = installed;
    tables.resize(topology.switches().size());
    return tbb::task_arena(1).execute([&] { return plan_and_compare(topology, options, tables); });
}

}  // namespace weft
