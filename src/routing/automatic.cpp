#include "routing/automatic.hpp"

#include "routing/general.hpp"
#include "routing/tree/fat_tree.hpp"

namespace weft {

Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const TreeLevels levels = find_levels(graph, all_hosts(graph));
    if (levels.objection.empty()) return route_tree(graph, levels);
    return route_general(graph, options);
}

}  // namespace weft
