#include "routing/general.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "routing/general/balancer.hpp"
#include "routing/general/dragonfly.hpp"
#include "routing/mesh/dimension_order.hpp"

namespace weft {
namespace {

using Escape = Balancer::Escape;

constexpr std::size_t polishing_passes = Balancer::polishing_passes;
// Lanes oblige every application to ask for its SL, so they must earn that.
constexpr double least_gain_from_lanes = 0.99;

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
        ForwardingTables tables = std::move(balancer).finish(layers);
        Routes routes = layered_routes(std::move(tables), std::move(layers));
        routes.method =
            fmt::format("{}, by a search among safe turns on {}", shape, counted(routes.lanes->count, "lane"));
        return routes;
    }
};

// What routes would do if there were no deadlock, which shows the turns that are worth having.
Balancer unhindered(const SwitchGraph& graph, const SpanningTree& backbone, const RoutingOptions& options) {
    Balancer balancer(graph, graph.delivery_tables());
    Layers any_turn{.backbone = backbone};
    balancer.regrow(any_turn, Escape::backbone, {options, "finding the best paths"});
    return balancer;
}

void add_busiest_turns(const SwitchGraph& graph, const Tolls& tolls, TurnGraph& turns) {
    std::vector<std::tuple<float, ChannelId, ChannelId>> wanted;
    for (const ChannelId from : graph.channels())
        for (const ChannelId to : graph.channels(graph[from].to))
            if (tolls.flows(from, to) > 0) wanted.emplace_back(-tolls.flows(from, to), from, to);
    std::ranges::sort(wanted);
    for (const auto& [flows, from, to] : wanted) turns.try_add(from, to);
}

// With the backbone's turns on every lane, every switch has a way out, so this cannot fail.
Candidate make_safe(const SwitchGraph& graph, Balancer wish, Layers layers, const RoutingOptions& options) {
    if (layers.turns.size() == 1)
        add_busiest_turns(graph, wish.tolls(), layers.turns[0]);
    else if (assign_lanes(graph, wish.tables(), layers, {options, "assigning lanes"}, Leftovers::place_anyway))
        return {std::move(wish), std::move(layers)};
    wish.regrow(layers, Escape::backbone, {options, "finding safe paths"});
    return {std::move(wish), std::move(layers)};
}

// Shortest paths in dimension order, if they fit the lanes in some way.
std::optional<Candidate> in_dimension_order(const Mesh& mesh, unsigned lanes, const RoutingOptions& options) {
    const SwitchGraph& graph = mesh.graph();
    Diagnostics none;
    const PortSettings settings(graph, {}, none);
    for (const Walls& walls : {Walls::within(mesh, lanes), Walls::fewest(mesh)}) {
        const ForwardingTables tables = walls.shortest_paths(settings);
        for (const unsigned with_walls : {lanes, 1U}) {
            Layers layers = walls.layers(with_walls);
            layers.turns.resize(lanes, TurnGraph(graph));
            if (assign_lanes(graph, tables, layers, {options, "assigning lanes"}))
                return Candidate{Balancer(graph, tables), std::move(layers)};
        }
    }
    return std::nullopt;
}

}  // namespace

Routes route_general(const SwitchGraph& graph, const RoutingOptions& options) {
    const std::optional<Mesh> mesh = analyse_mesh(graph);
    const SpanningTree backbone = central_tree(graph);
    const Balancer wish = unhindered(graph, backbone, options);

    std::optional<Candidate> best;
    const auto consider = [&](Candidate candidate) {
        candidate.improve(options);
        const double margin = candidate.layers.turns.size() > 1 ? least_gain_from_lanes : 1;
        if (!best || candidate.balancer.congestion() < best->balancer.congestion() * margin)
            best = std::move(candidate);
    };
    if (mesh) consider(make_safe(graph, wish, Walls::within(*mesh, 1).layers(1), options));
    if (!mesh || (!mesh->damage().empty() && wish.pass_size() < Balancer::improvement_allowance / polishing_passes))
        consider(make_safe(graph, wish, layers_around(graph, backbone, 1), options));

    if (const unsigned lanes = options.qos ? common_lanes(graph) : 1; lanes > 1) {
        // On a grid, lanes gain nothing unless dimension order fits them.
        if (!mesh)
            consider(make_safe(graph, wish, layers_around(graph, backbone, lanes), options));
        else if (std::optional<Candidate> ordered = in_dimension_order(*mesh, lanes, options))
            consider(*std::move(ordered));
    }
    return std::move(*best).finish(mesh ? mesh->description() : describe_dragonfly(graph).value_or("irregular fabric"));
}

Result<Routes, Refusal> route_nue(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    const unsigned common = common_lanes(graph);
    const unsigned wanted = options.nue_max_lanes == 0 ? common : std::min(options.nue_max_lanes, common);
    const SpanningTree backbone = central_tree(graph);
    Layers layers = layers_around(graph, backbone, options.qos ? wanted : 1);
    Routes routes =
        make_safe(graph, unhindered(graph, backbone, options), std::move(layers), options).finish("any shape");
    if (options.nue_max_lanes != 1 && !options.qos)
        routes.warnings.push_back({"W3502", "nue uses one lane, whatever nue_max_num_vls says, because QoS is off.",
                                   "Add -Q if every application asks the SA for its SL."});
    return routes;
}

}  // namespace weft
