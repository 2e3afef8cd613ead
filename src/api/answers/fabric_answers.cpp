// Nodes, cables and their counters.
#include "api/answers/json.hpp"
#include "base/text.hpp"
#include "perf/history.hpp"
#include "routing/switch_graph.hpp"

namespace weft::api {
namespace {

std::string_view type_of(const Node& node) {
    if (node.type != NodeType::adapter) return node.is_switch() ? "switch" : "router";
    return node.is_aggregation_node() ? "aggregation" : "host";
}

Json node_json(const View& view, NodeId id) {
    const Node& node = view.topology[id];
    PortRef attachment;
    std::size_t linked = 0;
    std::vector<std::string> port_guids;
    for (const Port& port : node.ports)
        if (port.end_port) port_guids.push_back(to_string(view.topology[port.end_port].guid));
    for (const PortNum number : node.external_ports()) {
        linked += static_cast<bool>(node.ports[number].peer);
        if (!attachment && !node.is_switch()) attachment = view.far_end({id, number});
    }
    return {{"name", view.name(id)},          {"description", printable(trimmed(node.description))},
            {"guid", to_string(node.guid)},   {"port_guids", port_guids},
            {"type", type_of(node)},          {"lid", view.lid_of(id).value()},
            {"present", view.is_present(id)}, {"ports", node.external_ports().size()},
            {"linked_ports", linked},         {"attached_to", json_of(view, attachment)}};
}

Json reading_json(const View& view, PortRef port) {
    const perf::PortCounters* read = view.counters(port);
    if (read == nullptr) return {};
    Json totals, over = Json::array(), saturated = Json::array();
    std::uint64_t recent = 0;
    for (const auto& [counter, name, standard_name] : wire::counters) {
        if (!read->has(counter)) continue;
        totals[std::string(name)] = read->total(counter);
        recent += read->last_hour(counter);
        if (read->is_over_threshold(counter)) over.push_back(name);
        if (read->has_saturated(counter)) saturated.push_back(name);
    }
    return {{"load", view.load(port).value_or(0)},
            {"transmit_bytes_per_second", std::round(read->rates.transmit_bytes)},
            {"receive_bytes_per_second", std::round(read->rates.receive_bytes)},
            {"wait_per_second", std::round(read->rates.transmit_wait)},
            {"errors_per_hour", recent},
            {"errors", error_total(*read)},
            {"totals", std::move(totals)},
            {"over_threshold", std::move(over)},
            {"outside_resets", read->outside_resets},
            {"redirected_to", read->redirected_to == Lid{} ? Json() : Json(read->redirected_to.value())},
            {"answered", read->reading == perf::Reading::good},
            {"saturated", std::move(saturated)}};
}

Json port_json(const View& view, PortRef port) {
    const Cable cable = view.cable_at(port);
    const EndPortId own = view.topology[port].end_port;
    return {{"port", port.port.value()},
            {"guid", own ? Json(to_string(view.topology[own].guid)) : Json()},
            {"lid", own ? Json(view.topology[own].lid.value()) : Json()},
            {"state", name_of(cable.state)},
            {"peer", json_of(view, cable.to)},
            {"rate", cable.to ? Json(to_string(cable.link.rate)) : Json()},
            {"mtu", cable.to ? Json(bytes_of(cable.link.mtu)) : Json()},
            {"lanes", cable.to ? Json(cable.link.lanes) : Json()},
            {"counters", reading_json(view, port)}};
}

// The nodes that the `node` parameter names, by name, and its port if it has one.
std::pair<std::vector<NodeId>, PortNum> chosen_nodes(const Call& call, const View& view) {
    if (!call.has("node")) return {view.by_name(view.nodes()), no_port};
    const PortRef place = call.place(view, "node");
    return {{place.node}, place.port};
}

struct FoldedFabric {
    struct Hosts {
        unsigned up = 0, down = 0;
        std::optional<double> load;
        std::optional<std::uint64_t> errors;
    };

    Indexed<SwitchId, Hosts> hosts;
    std::vector<Cable> trunks, troubled_hosts;

    explicit FoldedFabric(const View& view) : hosts(view.topology.switches().size()) {
        for (const Cable& cable : view.cables(view.nodes())) {
            const SwitchId leaf = view.topology[cable.from.node].switch_id;
            const Node& far = view.topology[cable.to.node];
            if (far.is_switch()) trunks.push_back(cable);
            if (!leaf || far.is_switch() || far.is_aggregation_node()) continue;
            Hosts& folded = hosts[leaf];
            ++(cable.state == LinkState::down ? folded.down : folded.up);
            folded.load = std::max(folded.load, view.load(cable));
            folded.errors = std::max(folded.errors, view.recent_errors(cable));
            if (cable.state != LinkState::up) troubled_hosts.push_back(cable);
        }
    }
};

struct Spread {
    NodeId node;
    std::vector<std::pair<PortNum, unsigned>> ports;
    unsigned least = 0, most = 0;
};

// A tree's ports upward carry other numbers of routes than those downward, so only the likes of the fullest count.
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

Response get_nodes(const Call& call) {
    const std::vector<std::string_view> types{"switch", "host", "router", "aggregation"};
    const auto type = call.choice("type", types);
    const std::string wanted = lower_case(trimmed(call.text("search")));
    const auto view = call.view();
    const auto exact = wanted.empty() ? PortRef{} : view->find(wanted);
    const NodeId meant = exact ? exact->node : NodeId{};
    const bool may_be_guid = wanted.size() >= 6;

    std::vector<NodeId> nodes = view->nodes();
    std::erase_if(nodes, [&](NodeId id) {
        const Node& node = view->topology[id];
        if (type && type_of(node) != types[*type]) return true;
        return id != meant && lower_case(node.description).find(wanted) == std::string::npos &&
               !(may_be_guid && to_string(node.guid).find(wanted) != std::string::npos);
    });
    nodes = view->by_name(std::move(nodes));
    std::ranges::stable_partition(nodes, [meant](NodeId id) { return id == meant; });
    return listing(call, "nodes", std::move(nodes), [view](NodeId id) { return node_json(*view, id); });
}

Response get_node(const Call& call) {
    const auto view = call.view();
    const NodeId id = call.place(*view, "name").node;
    const Node& node = view->topology[id];
    return answer_with(
        {{"node", node_json(*view, id)},
         {"vendor_id", node.vendor_id},
         {"device_id", node.device_id},
         {"system_guid", to_string(node.system_guid)},
         {"ports", array_of(node.external_ports(), [&](PortNum port) { return port_json(*view, {id, port}); })}});
}

Response get_links(const Call& call) {
    std::vector<std::string_view> states(link_state_names.begin(), link_state_names.end());
    states.front() = "trouble";
    const auto state = call.choice("state", states);
    const auto view = call.view();
    const auto [nodes, port] = chosen_nodes(call, *view);
    std::vector<Cable> cables = view->cables(nodes);
    std::erase_if(cables, [state, end = port == no_port ? PortRef{} : PortRef{nodes[0], port}](const Cable& cable) {
        if (end && cable.from != end && cable.to != end) return true;
        return state && (*state == 0 ? cable.state == LinkState::up : static_cast<LinkState>(*state) != cable.state);
    });
    return listing(call, "links", std::move(cables), [view](const Cable& cable) {
        return Json{{"from", json_of(*view, cable.from)}, {"to", json_of(*view, cable.to)},
                    {"state", name_of(cable.state)},      {"rate", to_string(cable.link.rate)},
                    {"mtu", bytes_of(cable.link.mtu)},    {"lanes", cable.link.lanes},
                    {"load", or_null(view->load(cable))}, {"errors_per_hour", or_null(view->recent_errors(cable))}};
    });
}

Response get_map(const Call& call) {
    const auto view = call.view();
    const auto folded = std::make_shared<const FoldedFabric>(*view);
    const auto index = [view](PortRef end) { return view->topology[end.node].switch_id.value(); };
    const auto a_switch = [view, folded](std::size_t at) {
        const SwitchId id{at};
        const NodeId node = view->topology[id].node;
        const FoldedFabric::Hosts& hosts = folded->hosts[id];
        return Json{{"guid", to_string(view->topology[node].guid)},
                    {"name", view->name(node)},
                    {"lid", view->lid_of(node).value()},
                    {"present", view->topology[id].present},
                    {"hosts", hosts.up},
                    {"hosts_down", hosts.down},
                    {"load", or_null(hosts.load)},
                    {"errors_per_hour", or_null(hosts.errors)}};
    };
    const auto a_trunk = [view, folded, index](std::size_t at) {
        const Cable& cable = folded->trunks[at];
        return Json::array({index(cable.from), cable.from.port.value(), index(cable.to), cable.to.port.value(),
                            name_of(cable.state), or_null(view->load(cable)), or_null(view->recent_errors(cable))});
    };
    const auto a_host = [view, folded, index](std::size_t at) {
        const Cable& cable = folded->troubled_hosts[at];
        return Json::array({index(cable.from), cable.from.port.value(), view->name(cable.to.node),
                            to_string(view->topology[cable.to.node].guid), name_of(cable.state)});
    };
    return answer_with(Json::object(), {{"switches", folded->hosts.size(), a_switch},
                                        {"cables", folded->trunks.size(), a_trunk},
                                        {"host_cables", folded->troubled_hosts.size(), a_host}});
}

Response get_counters(const Call& call) {
    const auto order = call.choice("sort", {"errors", "load", "wait"});
    const auto view = call.counted_view();
    const auto [nodes, only] = chosen_nodes(call, *view);
    using Ranked = std::pair<std::pair<double, double>, PortRef>;
    std::vector<Ranked> ports;
    for (const NodeId node : nodes)
        for (const PortNum number : view->topology[node].ports.ids()) {
            const PortRef port{node, number};
            const perf::PortCounters* read = view->counters(port);
            if (read == nullptr || (only != no_port && only != number)) continue;
            std::pair<double, double> rank;
            if (order == 0) rank = {read->is_over_threshold(), error_total(*read)};
            if (order == 1) rank = {view->load(port).value_or(0), read->rates.transmit_bytes};
            if (order == 2) rank.second = read->rates.transmit_wait;
            if (!order || rank.second > 0) ports.emplace_back(rank, port);
        }
    std::ranges::stable_sort(ports, std::greater{}, &Ranked::first);
    return listing(call, "ports", std::move(ports), [view](const Ranked& ranked) {
        const Cable cable = view->cable_at(ranked.second);
        return Json{{"at", json_of(*view, cable.from)},
                    {"peer", json_of(*view, cable.to)},
                    {"state", name_of(cable.state)},
                    {"counters", reading_json(*view, cable.from)}};
    });
}

Response get_history(const Call& call) {
    const auto view = call.counted_view();
    const PortRef port = call.port(*view, "port");
    const auto samples = std::make_shared<const std::vector<perf::Sample>>(
        call.sources.history.samples(view->topology[port.node].guid, port.port));
    const auto a_sample = [samples](std::size_t at) {
        const perf::Sample& sample = (*samples)[at];
        return Json{{"time", time_text(sample.time)},
                    {"transmit_bytes_per_second", sample.transmit_bytes},
                    {"receive_bytes_per_second", sample.receive_bytes},
                    {"wait_per_second", sample.transmit_wait},
                    {"errors", sample.cable_errors + sample.other_errors}};
    };
    return answer_with({{"at", json_of(*view, port)},
                        {"peer", json_of(*view, view->far_end(port))},
                        {"counters", reading_json(*view, port)}},
                       {{"samples", samples->size(), a_sample}});
}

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
    const std::vector<NodeId> nodes = chosen_nodes(call, *view).first;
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
