#include "routing/engines/general/general.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/engines/dragonfly.hpp"
#include "routing/engines/general/balancer.hpp"
#include "routing/engines/mesh/dimension_order.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

using Escape = Balancer::Escape;

constexpr std::size_t polishing_passes = Balancer::polishing_passes;
// On several VLs every application must ask the SA for its SL. So such a routing is taken only if its congestion is
// below this share of that on one VL.
constexpr double least_gain_from_vls = 0.99;

// A complete routing that is free of credit loops.
struct Candidate {
    Balancer balancer;
    Layers layers;

    void improve(const RoutingOptions& options) {
        const std::size_t passes = balancer.affordable_passes();
        if (passes > polishing_passes) balancer.regrow(layers, Escape::present_route, {options, "balancing routes"});
        balancer.polish(layers, std::min(passes, polishing_passes), {options, "polishing routes"});
    }

    Routes finish(std::string_view shape) && {
        Lfts tables = std::move(balancer).finish(layers);
        Routes routes = layered_routes(std::move(tables), std::move(layers));
        routes.method = fmt::format("{}, by a search among safe turns on {}", shape, counted(routes.vls->count, "VL"));
        return routes;
    }
};

// What routes would do if there were no deadlock, which shows the turns that are worth having.
Balancer route_ignoring_deadlock(const SwitchGraph& graph, const SpanningTree& backbone,
                                 const RoutingOptions& options) {
    Balancer balancer(graph, graph.delivery_tables());
    Layers any_turn{.backbone = backbone};
    balancer.regrow(any_turn, Escape::backbone, {options, "finding the best paths"});
    return balancer;
}

void add_busiest_turns(const SwitchGraph& graph, const LinkCosts& link_costs, TurnGraph& turns) {
    std::vector<std::tuple<float, ChannelId, ChannelId>> wanted;
    for (const ChannelId from : graph.channels())
        for (const ChannelId to : graph.channels(graph[from].to))
            if (link_costs.flows(from, to) > 0) wanted.emplace_back(-link_costs.flows(from, to), from, to);
    std::ranges::sort(wanted);
    for (const auto& [flows, from, to] : wanted) turns.try_add(from, to);
}

// Turns routes that ignore deadlock into safe ones. It cannot fail: the backbone's turns are on every VL, so every
// switch has a route to fall back on.
Candidate make_safe(const SwitchGraph& graph, Balancer ideal, Layers layers, const RoutingOptions& options) {
    if (layers.turns.size() == 1)
        add_busiest_turns(graph, ideal.link_costs(), layers.turns[0]);
    else if (assign_vls(graph, ideal.tables(), layers, {options, "assigning VLs"}, UnfitPairs::place_anyway))
        return {std::move(ideal), std::move(layers)};
    ideal.regrow(layers, Escape::backbone, {options, "finding safe paths"});
    return {std::move(ideal), std::move(layers)};
}

// Shortest paths in dimension order, if they can be spread over so many VLs without a credit loop.
std::optional<Candidate> in_dimension_order(const Mesh& mesh, unsigned vls, const RoutingOptions& options) {
    const SwitchGraph& graph = mesh.graph();
    const PortSettings settings(graph, {.stop = options.stop});
    for (const DimensionOrder& dimension_order : {DimensionOrder::within(mesh, vls), DimensionOrder::fewest(mesh)}) {
        const Lfts tables = dimension_order.shortest_paths(settings);
        for (const unsigned with_walls : {vls, 1U}) {
            Layers layers = dimension_order.layers(with_walls);
            layers.turns.resize(vls, TurnGraph(graph));
            if (assign_vls(graph, tables, layers, {options, "assigning VLs"}))
                return Candidate{Balancer(graph, tables), std::move(layers)};
        }
    }
    return std::nullopt;
}

}  // namespace

Routes route_general(const SwitchGraph& graph, const RoutingOptions& options) {
    const std::optional<Mesh> mesh = analyse_mesh(graph);
    const SpanningTree backbone = central_tree(graph);
    const Balancer ideal = route_ignoring_deadlock(graph, backbone, options);

    std::optional<Candidate> best;
    const auto consider = [&](Candidate candidate) {
        candidate.improve(options);
        const double margin = candidate.layers.turns.size() > 1 ? least_gain_from_vls : 1;
        if (!best || candidate.balancer.congestion() < best->balancer.congestion() * margin)
            best = std::move(candidate);
    };
    if (mesh) consider(make_safe(graph, ideal, DimensionOrder::within(*mesh, 1).layers(1), options));
    if (!mesh || (!mesh->damage().empty() && ideal.pass_size() < Balancer::improvement_allowance / polishing_passes))
        consider(make_safe(graph, ideal, layers_around(graph, backbone, 1), options));

    if (const unsigned vls = options.qos ? common_vls(graph) : 1; vls > 1) {
        // On a grid, VLs gain nothing unless dimension order fits them.
        if (!mesh)
            consider(make_safe(graph, ideal, layers_around(graph, backbone, vls), options));
        else if (std::optional<Candidate> ordered = in_dimension_order(*mesh, vls, options))
            consider(*std::move(ordered));
    }
    return std::move(*best).finish(mesh ? mesh->description() : describe_dragonfly(graph).value_or("irregular fabric"));
}

Result<Routes, Refusal> route_nue(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const unsigned common = common_vls(graph);
    const unsigned wanted = options.nue_max_vls == 0 ? common : std::min(options.nue_max_vls, common);
    const SpanningTree backbone = central_tree(graph);
    Layers layers = layers_around(graph, backbone, options.qos ? wanted : 1);
    Routes routes = make_safe(graph, route_ignoring_deadlock(graph, backbone, options), std::move(layers), options)
                        .finish("any shape");
    if (options.nue_max_vls != 1 && !options.qos)
        routes.warnings.push_back({"W3502", "nue uses one VL, whatever nue_max_num_vls says, because QoS is off.",
                                   "Add -Q if every application asks the SA for its SL."});
    return routes;
}

}  // namespace weft
