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

}  // namespace weft
