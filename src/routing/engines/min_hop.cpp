#include "routing/engines/min_hop.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/engines/option_checks.hpp"
#include "routing/engines/port_balancer.hpp"
#include "routing/engines/tree/levels.hpp"
#include "routing/engines/up_down.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

Result<Routes, Refusal> route_in_order(const SwitchGraph& graph, const RoutingOptions& options,
                                       std::vector<SwitchId> order, std::string method) {
    const PortSettings settings(graph, options);
    Routes routes{.method = std::move(method), .warnings = settings.warnings};
    const UpDown up_down(graph, std::move(order), settings.weights);
    routes.tables = balance_ports(
        graph, settings, [&](SwitchId target, NextHops& next_hops) { up_down.find_next_hops(target, next_hops); });

    // If each piece has just one switch with no upward cable, all pairs have a route, and the upward cables form a
    // backbone.
    const SpanningTree parents = up_down.parents();
    const std::size_t tops =
        std::ranges::count_if(graph.switches(), [&](SwitchId id) { return parents[id] == no_port; });
    if (tops == graph.pieces().size()) routes.backbones = {parents};
    if (const auto completed = complete_routes(graph, routes, {}, options.stop); !completed) return completed.error();
    return routes;
}

// The roots that the operator listed, or else the top switches of a fat tree. A connected piece that then has no root
// gets its central switch.
std::vector<SwitchId> find_roots(const SwitchGraph& graph, const RoutingOptions& options) {
    std::vector<SwitchId> roots = find_listed_switches(graph.topology(), options.roots);
    if (roots.empty()) {
        const TreeLevels levels = find_levels(graph, graph.host_counts());
        if (levels.objection.empty()) roots = top_switches(graph, levels);
    }
    const SwitchGraph::Distances distances = graph.distances(roots);
    std::ranges::copy_if(central_switches(graph), std::back_inserter(roots),
                         [&](SwitchId id) { return distances[id] == SwitchGraph::unreachable; });
    return roots;
}

Indexed<SwitchId, std::uint64_t> switch_ids(const Topology& topology, const GuidList& list) {
    Indexed<SwitchId, std::uint64_t> ids;
    for (const SwitchId id : topology.switches()) ids.add(topology.node_of(id).guid.value());
    for (const GuidEntry& entry : list.entries)
        if (const NodeId node = find_listed_node(topology, entry.guid);
            node && topology[node].is_switch() && !entry.numbers.empty())
            ids[topology[node].switch_id] = entry.numbers.front();
    return ids;
}

}  // namespace

NextHopFinder shortest_next_hops(const SwitchGraph& graph, const HopWeights& weights) {
    return
        [&graph, &weights](SwitchId target, NextHops& next_hops) { next_hops.find_shortest(graph, target, weights); };
}

NextHopFinder shortest_next_hops_in_a_tree(const SwitchGraph& graph, const HopWeights& weights) {
    const TreeLevels levels = find_levels(graph, graph.host_counts());
    if (!levels.objection.empty()) return nullptr;
    return [&graph, &weights, up_down = UpDown(graph, tree_order(graph, levels), weights), shortest = NextHops(graph)](
               SwitchId target, NextHops& next_hops) mutable {
        up_down.find_next_hops(target, next_hops);
        if (graph.host_count(target) == 0) return;
        shortest.find_shortest(graph, target, weights);
        if (std::ranges::any_of(graph.switches(), [&](SwitchId id) {
                return graph.host_count(id) > 0 && next_hops.cost(id) != shortest.cost(id);
            }))
            std::swap(next_hops, shortest);
    };
}

Result<Routes, Refusal> route_min_hop(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const PortSettings settings(graph, options);
    Routes routes{.method = "shortest paths", .warnings = settings.warnings};
    if (const NextHopFinder in_order = shortest_next_hops_in_a_tree(graph, settings.weights);
        in_order && !options.allow_credit_loops) {
        routes.tables = balance_ports(graph, settings, in_order);
        if (complete_routes(graph, routes, {}, options.stop)) return routes;
    }
    routes.tables = balance_ports(graph, settings, shortest_next_hops(graph, settings.weights));
    // If the routes hold a credit loop they are returned all the same, so that the verifier can show it.
    if (!complete_routes(graph, routes, {}, options.stop)) routes.backbones = {central_tree(graph)};
    return routes;
}

Result<Routes, Refusal> route_up_down(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const std::vector<SwitchId> roots = find_roots(graph, options);
    const SwitchGraph::Distances ranks = graph.distances(roots);
    const auto ids = switch_ids(topology, options.switch_ids);
    std::vector<SwitchId> order(graph.switches().begin(), graph.switches().end());
    std::ranges::stable_sort(order, {}, [&](SwitchId id) { return std::pair(ranks[id], ids[id]); });
    return route_in_order(
        graph, options, std::move(order),
        "up/down from " + (roots.size() == 1 ? topology.name(roots.front()) : counted(roots.size(), "root")));
}

Result<Routes, Refusal> route_down_up(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const SwitchGraph::Distances heights = graph.distances_from_hosts();
    std::vector<SwitchId> order = order_from(graph, central_switches(graph));
    std::ranges::stable_sort(order, std::greater{}, [&](SwitchId id) { return heights[id]; });
    return route_in_order(graph, options, std::move(order), "up/down by the distance from hosts");
}

}  // namespace weft
