// Nodes and cables: the search, one node with its ports, and the list of cables.
#include <variant>

#include "api/endpoints/virtual_ports.hpp"
#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/lookup.hpp"
#include "health/wording.hpp"

namespace weft::api {
namespace {

std::string_view type_of(const Node& node) {
    if (node.type != NodeType::adapter) return node.is_switch() ? "switch" : "router";
    return node.is_aggregation_node() ? "aggregation" : "host";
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
            {"linked", static_cast<bool>(view.topology[port].peer)},
            {"peer", end_json(view, cable.to)},
            {"rate", cable.to ? Json(to_string(cable.link.rate)) : Json()},
            {"mtu", cable.to ? Json(bytes_of(cable.link.mtu)) : Json()},
            {"lanes", cable.to ? Json(cable.link.vls) : Json()},
            {"counters", counters_json(view, port)},
            {"peer_counters", counters_json(view, cable.to)},
            {"virtual_ports", virtual_ports_json(view.snapshot, port)}};
}

// A port may share its node's GUID, and then that GUID means the node.
PortRef as_meant(const View& view, PortRef found, std::string_view text) {
    return parse_guid(trimmed(text)) == view.topology[found.node].guid ? PortRef{found.node, no_port} : found;
}

// `named` has a port if the request named one, or a virtual port of one.
Json node_json(const View& view, PortRef named, const VirtualPort* named_virtual = nullptr) {
    const NodeId id = named.node;
    const Node& node = view.topology[id];
    PortRef attachment;
    std::size_t linked = 0, virtual_ports = 0;
    std::vector<std::string> port_guids;
    for (const Port& port : node.ports)
        if (port.end_port) port_guids.push_back(to_string(view.topology[port.end_port].guid));
    for (const PortNum number : node.external_ports()) {
        linked += static_cast<bool>(node.ports[number].peer);
        virtual_ports += virtual_ports_at(view.snapshot, {id, number}).size();
        if (!attachment && !node.is_switch()) attachment = view.far_end({id, number});
    }
    const std::string_view host = host_name_of(node);
    return {
        {"name", view.name(id)},
        {"description", printable(trimmed(node.description))},
        {"guid", to_string(node.guid)},
        {"port_guids", port_guids},
        {"type", type_of(node)},
        {"lid", view.lid_of(id).value()},
        {"present", view.is_present(id)},
        {"ports", node.external_ports().size()},
        {"linked_ports", linked},
        {"attached_to", end_json(view, attachment)},
        {"host", host.empty() ? Json() : Json(host)},
        {"named_port", named.port == no_port ? Json() : port_json(view, named)},
        {"virtual_port_count", virtual_ports},
        {"named_virtual_port", named_virtual != nullptr ? virtual_port_json(view.snapshot, *named_virtual) : Json()}};
}

Json node_detail_json(const View& view, PortRef named, const VirtualPort* named_virtual = nullptr) {
    const NodeId id = named.node;
    const Node& node = view.topology[id];
    return {{"node", node_json(view, named, named_virtual)},
            {"vendor_id", node.vendor_id},
            {"device_id", node.device_id},
            {"system_guid", to_string(node.system_guid)},
            {"ports", array_of(node.external_ports(), [&](PortNum port) { return port_json(view, {id, port}); })}};
}

// The nodes that a search offers: first those that the text names, then those that have it as a part.
std::vector<PortRef> search_nodes(const View& view, const std::string& text) {
    const std::string wanted = folded(text);
    absl::flat_hash_map<NodeId, PortNum> meant;
    if (const auto named = wanted.empty() ? std::vector<PortRef>() : look_up_all(view.topology, wanted))
        for (const PortRef each : *named) meant.emplace(each.node, as_meant(view, each, wanted).port);
    const NameAndPort part = split_off_port(wanted);
    std::string digits = wanted;
    std::erase(digits, ':');

    std::vector<PortRef> found;
    for (const NodeId id : view.by_name(view.nodes())) {
        const Node& node = view.topology[id];
        const std::string description = folded(node.description);
        const bool has_port = part.port >= 1U && part.port <= node.external_ports().size();
        if (const auto named = meant.find(id); named != meant.end())
            found.push_back({id, named->second});
        else if (description.find(wanted) != std::string::npos ||
                 (digits.size() >= 6 && to_string(node.guid).find(digits) != std::string::npos))
            found.push_back({id, no_port});
        else if (has_port && !part.name.empty() && description.find(part.name) != std::string::npos)
            found.push_back({id, PortNum{part.port.value_or(0)}});
    }
    std::ranges::stable_partition(found, [&](PortRef each) { return meant.contains(each.node); });
    return found;
}

}  // namespace

Response get_nodes(const Call& call) {
    const std::vector<std::string_view> types{"switch", "host", "router", "aggregation"};
    const auto type = call.choice("type", types);
    const auto view = call.view();
    const VirtualPort* named = virtual_port_named(view->snapshot, call.text("search"));
    const PortRef owner = named != nullptr ? view->topology[named->owner].at : PortRef{};
    std::vector<PortRef> found = search_nodes(*view, call.text("search"));
    if (owner) {
        std::erase_if(found, [&](PortRef each) { return each.node == owner.node; });
        found.insert(found.begin(), owner);
    }
    std::erase_if(found, [&](PortRef each) { return type && type_of(view->topology[each.node]) != types[*type]; });
    return listing(call, "nodes", std::move(found), [view, named, owner](PortRef each) {
        return node_json(*view, each, each == owner ? named : nullptr);
    });
}

Response get_node(const Call& call) {
    const auto view = call.view();
    if (const VirtualPort* port = virtual_port_named(view->snapshot, call.text("name"))) {
        Json answer = node_detail_json(*view, view->topology[port->owner].at, port);
        answer["others"] = Json::array();
        return answer_with(answer);
    }
    const std::vector<PortRef> named = call.nodes_or_ports(*view, "name");
    limit_answers_in_full(named.size());
    std::vector<NodeId> others;
    for (const PortRef each : named)
        if (each.node != named[0].node && std::ranges::count(others, each.node) == 0) others.push_back(each.node);
    return answer_with(node_detail_json(*view, as_meant(*view, named[0], call.text("name"))),
                       {long_array("others", std::move(others),
                                   [view](NodeId id) { return node_detail_json(*view, {id, no_port}); })});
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
