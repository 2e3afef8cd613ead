#include "routing/engines/automatic.hpp"

#include "routing/engines/dragonfly.hpp"
#include "routing/engines/general/general.hpp"
#include "routing/engines/tree/fat_tree.hpp"

namespace weft {

Result<Routes, Refusal> route_automatically(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const TreeLevels levels = find_levels(graph, all_hosts(graph));
    if (!levels.objection.empty()) return route_general(graph, options);
    Result<Routes, Refusal> routes = route_tree(graph, levels);
    if (const auto dragonfly = levels.count == 2 ? describe_dragonfly(graph) : std::nullopt; routes && dragonfly)
        routes->method = *dragonfly + ", as trees joined at the top";
    return routes;
}

}  // namespace weft
