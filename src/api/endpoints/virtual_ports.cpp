#include "api/endpoints/virtual_ports.hpp"

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/hosts.hpp"
#include "fabric/lookup.hpp"
#include "health/wording.hpp"

namespace weft::api {
namespace {

// Those of the hosts or ports that the text names, or else those that have it in their description.
std::vector<const VirtualPort*> search_virtual_ports(const View& view, const std::string& text) {
    if (const VirtualPort* named = virtual_port_named(view.snapshot, text)) return {named};
    const std::string wanted = folded(text);
    ChosenNodes hosts;
    if (const auto named = wanted.empty() ? std::vector<PortRef>() : look_up_all(view.topology, text))
        hosts.named.insert(named->begin(), named->end());

    std::vector<const VirtualPort*> of_hosts, described;
    for (const NodeId node : view.by_name(view.nodes()))
        for (const PortNum number : view.topology[node].external_ports())
            for (const VirtualPort& port : virtual_ports_at(view.snapshot, {node, number}))
                if (!hosts.named.empty() && hosts.has({node, number}))
                    of_hosts.push_back(&port);
                else if (folded(port.description).find(wanted) != std::string::npos)
                    described.push_back(&port);
    return hosts.named.empty() ? described : of_hosts;
}

}  // namespace

const VirtualPort* virtual_port_named(const Snapshot& snapshot, std::string_view text) {
    const VirtualPorts& all = virtual_ports_of(snapshot);
    text = trimmed(text);
    if (const Guid guid = parse_guid(text)) return snapshot.topology->find_node(guid) ? nullptr : all.find(guid);
    const auto lid = parse_lid(text);
    return lid ? all.with_own_lid(*lid) : nullptr;
}

Json virtual_port_json(const Snapshot& snapshot, const VirtualPort& port) {
    const Topology& topology = *snapshot.topology;
    const PortRef at = topology[port.owner].at;
    const std::string_view host = host_name_of(topology[at.node]);
    std::vector<std::string> keys;
    for (const Pkey key : port.pkeys)
        if (key.is_valid()) keys.push_back(to_string(key));
    return {{"at", end_json(health::affected(topology, at))},
            {"host", host.empty() ? Json() : Json(host)},
            {"index", port.index},
            {"guid", to_string(port.guid())},
            {"node_guid", to_string(port.node.node_guid)},
            {"description", printable(trimmed(port.description))},
            {"state", port.is_active() ? "active" : "init"},
            {"lid", port.lid == Lid{} ? Json() : Json(port.lid.value())},
            {"own_lid", port.info.needs_lid},
            {"pkeys", keys}};
}

std::span<const VirtualPort> virtual_ports_at(const Snapshot& snapshot, PortRef port) {
    const EndPortId owner = port ? (*snapshot.topology)[port].end_port : EndPortId{};
    return owner ? virtual_ports_of(snapshot).of(owner) : std::span<const VirtualPort>();
}

Json virtual_ports_json(const Snapshot& snapshot, PortRef port) {
    return array_of(virtual_ports_at(snapshot, port),
                    [&](const VirtualPort& each) { return virtual_port_json(snapshot, each); });
}

Response get_virtual_ports(const Call& call) {
    const auto view = call.view();
    const Json failed = array_of(virtual_ports_of(view->snapshot).failed_guards(), [&](const auto& each) {
        return Json{{"at", end_json(*view, view->topology[each.first].at)}, {"reason", printable(each.second)}};
    });
    return listing(call, "virtual_ports", search_virtual_ports(*view, call.text("search")),
                   [view](const VirtualPort* port) { return virtual_port_json(view->snapshot, *port); },
                   {{"virt_enabled", view->snapshot.config->virtual_ports.mode}, {"failed_guards", failed}});
}

}  // namespace weft::api
