#include "routing/general/lane_repair.hpp"

#include <algorithm>

#include "routing/backbones.hpp"
#include "routing/general/balancer.hpp"

namespace weft {
namespace {

Layers layers_of(const SwitchGraph& graph, const Routes& routes, unsigned lanes_with_backbone) {
    const Lanes& lanes = *routes.lanes;
    Layers layers = layers_around(graph, routes.backbones.front(), lanes_with_backbone);
    layers.turns.resize(lanes.count, TurnGraph(graph));
    if (lanes.count == 1) return layers;
    for (const SwitchId from : graph.topology().switches()) {
        layers.levels.add({});
        for (const SwitchId to : graph.topology().switches())
            layers.levels[from].add(Sl{lanes.level(from, to).value() - lanes.first});
    }
    return layers;
}

void claim_all_turns(const SwitchGraph& graph, const ForwardingTables& tables, Layers& layers) {
    SinkTree tree(graph, &layers);
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) {
            tree.read(destination.at.id, tables, lid);
            tree.claim_turns();
        }
}

std::optional<ForwardingTables> mended_tables(const SwitchGraph& graph, const Routes& routes, Layers layers,
                                              const Tolls& tolls, bool may_escape) {
    ForwardingTables tables = graph.delivery_tables();
    SinkTree tree(graph, &layers);
    // Every route that works claims its turns before any new one may.
    std::vector<std::pair<SwitchId, Lid>> with_gaps;
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) {
            tree.read(destination.at.id, routes.tables, lid);
            tree.claim_turns();
            tree.write(tables, lid);
            if (tree.order().size() + 1 < graph.switches().size()) with_gaps.emplace_back(destination.at.id, lid);
        }
    for (const auto& [target, lid] : with_gaps) {
        tree.read(target, tables, lid);
        if (!tree.fill_gaps(tolls, may_escape)) return std::nullopt;
        tree.write(tables, lid);
    }
    return tables;
}

}  // namespace

void mend_within_lanes(const SwitchGraph& graph, Routes& routes) {
    routes.tables.resize(graph.switch_slots());
    routes.turns.reset();
    // Groups are bound to backbones by index, so their number stays.
    std::vector<SpanningTree> one{routes.backbones.front()};
    FabricTurns no_turns(graph.topology());
    std::ranges::fill(routes.backbones, mend_backbones(graph, no_turns, one) ? one.front() : central_tree(graph));

    const Tolls tolls = Balancer(graph, routes.tables).tolls();
    const unsigned lanes = routes.lanes->count;
    // A way out on every lane displaces more routes, so it is the second choice.
    auto tables = mended_tables(graph, routes, layers_of(graph, routes, 1), tolls, lanes == 1);
    if (!tables) tables = mended_tables(graph, routes, layers_of(graph, routes, lanes), tolls, true);
    for (const SwitchId at : tables->ids())
        if (routes.tables[at] != (*tables)[at] || routes.tables[at].block_count() != (*tables)[at].block_count())
            routes.tables[at] = (*tables)[at];
}

ForwardingTables rebalance_within_lanes(const SwitchGraph& graph, const Routes& routes) {
    Layers layers = layers_of(graph, routes, 1);
    for (const SpanningTree& backbone : routes.backbones) add_tree_turns(graph, backbone, layers.turns.front());
    claim_all_turns(graph, routes.tables, layers);

    const RoutingOptions quiet;
    Balancer balancer(graph, routes.tables);
    balancer.regrow(layers, Balancer::Escape::present_route, {quiet});
    balancer.polish(layers, std::min(balancer.affordable_passes(), Balancer::polishing_passes), {quiet});
    return std::move(balancer).finish(layers);
}

void fit_backbone(const SwitchGraph& graph, Routes& routes) {
    Layers layers = layers_of(graph, routes, 0);
    claim_all_turns(graph, routes.tables, layers);

    FabricTurns turns(graph.topology());
    const auto in_turns = [&](ChannelId id) { return turns.channel_at(graph[id].from, graph[id].port); };
    for (const ChannelId from : graph.channels())
        layers.turns.front().for_each_after(
            from, [&](ChannelId to) { turns.graph().add_unchecked(in_turns(from), in_turns(to)); });
    std::vector<SpanningTree> one{routes.backbones.front()};
    if (turns.graph().sort() && mend_backbones(graph, turns, one)) std::ranges::fill(routes.backbones, one.front());
}

std::optional<Lanes> fit_lanes(const SwitchGraph& graph, const ForwardingTables& tables, Vl first) {
    const unsigned common = common_lanes(graph);
    if (common <= first.value()) return std::nullopt;
    Layers layers = layers_around(graph, central_tree(graph), 1);
    layers.turns.resize(common - first.value(), TurnGraph(graph));
    const RoutingOptions quiet;
    if (!assign_lanes(graph, tables, layers, {quiet})) return std::nullopt;
    return *layered_routes({}, std::move(layers), first).lanes;
}

}  // namespace weft
