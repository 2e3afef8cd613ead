#include "routing/automatic.hpp"

#include "routing/min_hop.hpp"
#include "routing/tree/fat_tree.hpp"

namespace weft {

Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& /*options*/) {
    const SwitchGraph graph(topology);
    const TreeLevels levels = find_levels(graph, all_hosts(graph));
    if (levels.objection.empty()) return route_tree(graph, levels);
    return route_up_down(topology, {});
}

}  // namespace weft
