// GET /v1/balance: how evenly each switch's LFT spreads the hosts' LIDs over its cables to other switches.
#include "api/endpoints/json.hpp"
#include "routing/switch_graph.hpp"

namespace weft::api {
namespace {

struct Spread {
    NodeId node;
    std::vector<std::pair<PortNum, unsigned>> ports;
    unsigned least = 0, most = 0;
};

// In a tree, upward and downward ports carry different numbers of routes by design. So `least` looks only at the ports
// that lead to the same tier as the fullest one.
Spread spread_of(const View& view, NodeId node, const std::vector<Lid>& host_lids,
                 const SwitchGraph::Distances& tiers) {
    const SwitchId id = view.topology[node].switch_id;
    std::array<unsigned, 256> routes{};
    for (const Lid lid : host_lids) ++routes[view.snapshot.routes->tables[id][lid].value()];
    Spread spread{node};
    for (const PortNum port : view.topology[node].external_ports())
        if (view.topology.far_switch({id, port}) && !view.topology[node].ports[port].held_out)
            spread.ports.emplace_back(port, routes[port.value()]);
    if (spread.ports.empty()) return spread;

    const auto tier_behind = [&](PortNum port) { return tiers[view.topology.far_switch({id, port}).id]; };
    const auto fullest = std::ranges::max(spread.ports, {}, [](const auto& entry) { return entry.second; });
    spread.least = spread.most = fullest.second;
    for (const auto& [port, count] : spread.ports)
        if (tier_behind(port) == tier_behind(fullest.first)) spread.least = std::min(spread.least, count);
    return spread;
}

}  // namespace

Response get_balance(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    std::vector<Lid> host_lids;
    for (const EndPortId id : topology.end_ports())
        for (const Lid lid : topology[id].lids())
            if (topology[id].present && topology.is_host(id)) host_lids.push_back(lid);
    const SwitchGraph graph(topology);
    std::vector<SwitchId> leaves(graph.switches().begin(), graph.switches().end());
    std::erase_if(leaves, [&](SwitchId id) { return graph.host_count(id) == 0; });
    const SwitchGraph::Distances tiers = graph.distances(leaves);
    const std::vector<NodeId> nodes = call.chosen_nodes(*view).nodes;
    std::vector<Spread> spreads;
    for (const NodeId node : nodes)
        if (view->snapshot.routes->tables.has(topology[node].switch_id) && view->is_present(node))
            spreads.push_back(spread_of(*view, node, host_lids, tiers));
    std::ranges::stable_sort(spreads, std::greater{}, [](const Spread& each) { return each.most - each.least; });
    return listing(call, "switches", std::move(spreads), [view](const Spread& spread) {
        Json ports = Json::object();
        for (const auto& [port, count] : spread.ports) ports[fmt::to_string(port)] = count;
        return Json{{"node", view->name(spread.node)},
                    {"guid", to_string(view->topology[spread.node].guid)},
                    {"least", spread.least},
                    {"most", spread.most},
                    {"ports", std::move(ports)}};
    });
}

}  // namespace weft::api
