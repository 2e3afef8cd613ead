// Nodes and cables: the search, one node with its ports, and the list of cables.
#include <variant>

#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "fabric/lookup.hpp"
#include "health/wording.hpp"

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
            {"linked_ports", linked},         {"attached_to", end_json(view, attachment)}};
}

Json link_json(const Json& from, const Json& to, LinkState state, LinkTraits link, std::optional<double> load = {},
               std::optional<std::uint64_t> errors = {}) {
    return {{"from", from},
            {"to", to},
            {"state", name_of(state)},
            {"rate", to_string(link.rate)},
            {"mtu", bytes_of(link.mtu)},
            {"lanes", link.vls},
            {"load", or_null(load)},
            {"errors_per_hour", or_null(errors)}};
}

Json port_json(const View& view, PortRef port) {
    const Cable cable = view.cable_at(port);
    const EndPortId own = view.topology[port].end_port;
    return {{"port", port.port.value()},
            {"guid", own ? Json(to_string(view.topology[own].guid)) : Json()},
            {"lid", own ? Json(view.topology[own].lid.value()) : Json()},
            {"state", name_of(cable.state)},
            {"peer", end_json(view, cable.to)},
            {"rate", cable.to ? Json(to_string(cable.link.rate)) : Json()},
            {"mtu", cable.to ? Json(bytes_of(cable.link.mtu)) : Json()},
            {"lanes", cable.to ? Json(cable.link.vls) : Json()},
            {"counters", counters_json(view, port)}};
}

Json node_detail_json(const View& view, NodeId id) {
    const Node& node = view.topology[id];
    return {{"node", node_json(view, id)},
            {"vendor_id", node.vendor_id},
            {"device_id", node.device_id},
            {"system_guid", to_string(node.system_guid)},
            {"ports", array_of(node.external_ports(), [&](PortNum port) { return port_json(view, {id, port}); })}};
}

}  // namespace

Response get_nodes(const Call& call) {
    const std::vector<std::string_view> types{"switch", "host", "router", "aggregation"};
    const auto type = call.choice("type", types);
    const std::string wanted = lower_case(trimmed(call.text("search")));
    const auto view = call.view();
    absl::flat_hash_set<NodeId> meant;
    if (const auto named = wanted.empty() ? std::vector<PortRef>() : look_up_all(view->topology, wanted))
        for (const PortRef each : *named) meant.insert(each.node);
    const bool may_be_guid = wanted.size() >= 6;

    std::vector<NodeId> nodes = view->nodes();
    std::erase_if(nodes, [&](NodeId id) {
        const Node& node = view->topology[id];
        if (type && type_of(node) != types[*type]) return true;
        return !meant.contains(id) && lower_case(node.description).find(wanted) == std::string::npos &&
               !(may_be_guid && to_string(node.guid).find(wanted) != std::string::npos);
    });
    nodes = view->by_name(std::move(nodes));
    std::ranges::stable_partition(nodes, [&](NodeId id) { return meant.contains(id); });
    return listing(call, "nodes", std::move(nodes), [view](NodeId id) { return node_json(*view, id); });
}

Response get_node(const Call& call) {
    const auto view = call.view();
    const std::vector<PortRef> named = call.nodes_or_ports(*view, "name");
    limit_answers_in_full(named.size());
    std::vector<NodeId> others;
    for (const PortRef each : named)
        if (each.node != named[0].node && std::ranges::count(others, each.node) == 0) others.push_back(each.node);
    return answer_with(
        node_detail_json(*view, named[0].node),
        {long_array("others", std::move(others), [view](NodeId id) { return node_detail_json(*view, id); })});
}

Response get_links(const Call& call) {
    std::vector<std::string_view> states(link_state_names.begin(), link_state_names.end());
    states.front() = "trouble";
    const auto state = call.choice("state", states);
    const auto view = call.view();
    const ChosenNodes chosen = call.chosen_nodes(*view);
    const auto has_state = [state](LinkState its) {
        return !state || (*state == 0 ? its != LinkState::up : static_cast<LinkState>(*state) == its);
    };
    const auto is_chosen = [&](const health::Affected& end) {
        const PortRef port = health::port_at(view->topology, {end.node, end.port});
        return !call.has("node") || (port && std::ranges::count(chosen.nodes, port.node) > 0 && chosen.has(port));
    };
    using AnyCable = std::variant<Cable, AbsentCable>;
    std::vector<AnyCable> cables;
    for (const Cable& cable : view->cables(chosen.nodes))
        if (has_state(cable.state) && (chosen.has(cable.from) || chosen.has(cable.to))) cables.emplace_back(cable);
    for (const AbsentCable& cable : view->absent_cables())
        if (has_state(cable.state) && (is_chosen(cable.from) || is_chosen(cable.to))) cables.emplace_back(cable);
    return listing(call, "links", std::move(cables), [view](const AnyCable& any) {
        if (const auto* absent = std::get_if<AbsentCable>(&any))
            return link_json(end_json(absent->from), end_json(absent->to), absent->state, absent->link);
        const auto& cable = std::get<Cable>(any);
        return link_json(end_json(*view, cable.from), end_json(*view, cable.to), cable.state, cable.link,
                         view->load(cable), view->recent_errors(cable));
    });
}

}  // namespace weft::api
