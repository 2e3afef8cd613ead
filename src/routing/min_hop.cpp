#include "routing/min_hop.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/general/layers.hpp"
#include "routing/option_checks.hpp"
#include "routing/port_balancer.hpp"
#include "routing/tree/levels.hpp"

namespace weft {
namespace {

Result<Routes, Refusal> route_in_order(const SwitchGraph& graph, const RoutingOptions& options,
                                       std::vector<SwitchId> order, std::string method) {
    Routes routes{.method = std::move(method)};
    const PortSettings settings(graph, options, routes.warnings);
    const UpDown up_down(graph, std::move(order), settings.weights);
    routes.tables =
        balance_ports(graph, settings, [&](SwitchId target, Ways& ways) { up_down.find_ways(target, ways); });

    // With one summit in each piece nothing is left out, and the upward cables are a backbone.
    const SpanningTree parents = up_down.parents();
    const std::size_t summits =
        std::ranges::count_if(graph.switches(), [&](SwitchId id) { return parents[id] == no_port; });
    if (summits == graph.pieces().size()) routes.backbones = {parents};
    if (const auto completed = complete_routes(graph, routes); !completed) return completed.error();
    return routes;
}

// The listed ones, else the top of a tree; and the centre of any piece that is left without.
std::vector<SwitchId> find_roots(const SwitchGraph& graph, const RoutingOptions& options) {
    std::vector<SwitchId> roots = find_listed_switches(graph.topology(), options.roots);
    if (roots.empty()) {
        const TreeLevels levels = find_levels(graph, all_hosts(graph));
        if (levels.objection.empty())
            std::ranges::copy_if(graph.switches(), std::back_inserter(roots),
                                 [&](SwitchId id) { return levels.heights[id] == levels.count - 1; });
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

WayFinder shortest_ways(const SwitchGraph& graph, const HopWeights& weights) {
    return [&graph, &weights](SwitchId target, Ways& ways) { ways.find_shortest(graph, target, weights); };
}

WayFinder shortest_ways_in_a_tree(const SwitchGraph& graph, const HopWeights& weights) {
    const TreeLevels levels = find_levels(graph, all_hosts(graph));
    if (!levels.objection.empty()) return nullptr;
    return [&graph, &weights, up_down = UpDown(graph, tree_order(graph, levels), weights), shortest = Ways(graph)](
               SwitchId target, Ways& ways) mutable {
        up_down.find_ways(target, ways);
        if (graph.host_count(target) == 0) return;
        shortest.find_shortest(graph, target, weights);
        if (std::ranges::any_of(graph.switches(), [&](SwitchId id) {
                return graph.host_count(id) > 0 && ways.cost(id) != shortest.cost(id);
            }))
            std::swap(ways, shortest);
    };
}

Result<Routes, Refusal> route_min_hop(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    Routes routes{.method = "shortest paths"};
    const PortSettings settings(graph, options, routes.warnings);
    if (const WayFinder in_order = shortest_ways_in_a_tree(graph, settings.weights);
        in_order && !options.allow_credit_loops) {
        routes.tables = balance_ports(graph, settings, in_order);
        if (complete_routes(graph, routes)) return routes;
    }
    routes.tables = balance_ports(graph, settings, shortest_ways(graph, settings.weights));
    // The verifier has the last word, and shows the loop.
    if (!complete_routes(graph, routes)) routes.backbones = {central_tree(graph)};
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
    std::vector<SwitchId> with_hosts;
    std::ranges::copy_if(graph.switches(), std::back_inserter(with_hosts),
                         [&](SwitchId id) { return graph.host_count(id) > 0; });
    const SwitchGraph::Distances heights = graph.distances(with_hosts);
    std::vector<SwitchId> order = order_from(graph, central_switches(graph));
    std::ranges::stable_sort(order, std::greater{}, [&](SwitchId id) { return heights[id]; });
    return route_in_order(graph, options, std::move(order), "up/down by the distance from hosts");
}

}  // namespace weft
