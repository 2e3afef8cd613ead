#include "routing/repair/within_vls.hpp"

#include <algorithm>

#include "routing/engines/general/balancer.hpp"
#include "routing/multicast/backbones.hpp"

namespace weft {
namespace {

Layers layers_of(const SwitchGraph& graph, const Routes& routes, unsigned vls_with_backbone) {
    const VlAssignment& vls = *routes.vls;
    Layers layers = layers_around(graph, routes.backbones.front(), vls_with_backbone);
    layers.turns.resize(vls.count, TurnGraph(graph));
    if (vls.count == 1) return layers;
    for (const SwitchId from : graph.topology().switches()) {
        layers.pair_vls.add({});
        for (const SwitchId to : graph.topology().switches())
            layers.pair_vls[from].add(Sl{vls.sl_between(from, to).value() - vls.first});
    }
    return layers;
}

void claim_all_turns(const SwitchGraph& graph, const Lfts& tables, Layers& layers) {
    SinkTree tree(graph, &layers);
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) {
            tree.read(destination.at.id, tables, lid);
            tree.claim_turns();
        }
}

std::optional<Lfts> mended_tables(const SwitchGraph& graph, const Routes& routes, Layers layers,
                                  const LinkCosts& link_costs, bool may_escape) {
    Lfts tables = graph.delivery_tables();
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
        if (!tree.fill_gaps(link_costs, may_escape)) return std::nullopt;
        tree.write(tables, lid);
    }
    return tables;
}

}  // namespace

void mend_within_vls(const SwitchGraph& graph, Routes& routes) {
    routes.tables.resize(graph.switch_slots());
    routes.turns.reset();
    // A group finds its backbone by index, so the number of backbones must not change.
    std::vector<SpanningTree> one{routes.backbones.front()};
    FabricTurns no_turns(graph.topology());
    std::ranges::fill(routes.backbones, mend_backbones(graph, no_turns, one) ? one.front() : central_tree(graph));

    const LinkCosts link_costs = Balancer(graph, routes.tables).link_costs();
    const unsigned vls = routes.vls->count;
    // With the backbone's turns on every VL, each switch is sure to find a route. But those turns displace more working
    // routes, so that is the second choice.
    auto tables = mended_tables(graph, routes, layers_of(graph, routes, 1), link_costs, vls == 1);
    if (!tables) tables = mended_tables(graph, routes, layers_of(graph, routes, vls), link_costs, true);
    for (const SwitchId at : tables->ids())
        if (routes.tables[at] != (*tables)[at] || routes.tables[at].block_count() != (*tables)[at].block_count())
            routes.tables[at] = (*tables)[at];
}

Lfts rebalance_within_vls(const SwitchGraph& graph, const Routes& routes) {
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
    const auto in_turns = [&](ChannelId id) { return turns.channel_of(graph[id]); };
    for (const ChannelId from : graph.channels())
        layers.turns.front().for_each_after(
            from, [&](ChannelId to) { turns.graph().add_unchecked(in_turns(from), in_turns(to)); });
    std::vector<SpanningTree> one{routes.backbones.front()};
    if (turns.graph().sort() && mend_backbones(graph, turns, one)) std::ranges::fill(routes.backbones, one.front());
}

std::optional<VlAssignment> fit_vls(const SwitchGraph& graph, const Lfts& tables, Vl first) {
    const unsigned common = common_vls(graph);
    if (common <= first.value()) return std::nullopt;
    Layers layers = layers_around(graph, central_tree(graph), 1);
    layers.turns.resize(common - first.value(), TurnGraph(graph));
    const RoutingOptions quiet;
    if (!assign_vls(graph, tables, layers, {quiet})) return std::nullopt;
    return *layered_routes({}, std::move(layers), first).vls;
}

}  // namespace weft
