#include "sim/served/names.hpp"

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/lookup.hpp"

namespace weft::sim {
namespace {

NodeId node_with(const Topology& topology, Guid guid) {
    if (const NodeId id = topology.find_node(guid)) return id;
    const EndPortId port = topology.find_end_port(guid);
    return port ? topology[port].at.node : NodeId{};
}

Result<NodeId> find_named(const Topology& topology, std::string_view name) {
    // A GUID comes first, since a description may look like another node's.
    const std::string_view remark = split_off_remark(name).remark;
    for (const Guid guid : {parse_guid(name), parse_guid(remark)})
        if (const NodeId id = node_with(topology, guid)) return id;

    std::vector<NodeId> found;
    for (const NodeId id : topology.nodes())
        if (printable(trimmed(topology[id].description)) == printable(name)) found.push_back(id);
    if (found.size() == 1) return found.front();
    if (found.size() > 1)
        return Diagnostic{"E6002", list_choices(topology, name, found), "Give one of them in full, or only its GUID."};

    const bool prefixed = name.size() > 2 && name[1] == '-';
    if (const NodeId id = node_with(topology, Guid{parse_number(prefixed ? name.substr(2) : name, 16).value_or(0)}))
        return id;
    return Diagnostic{"E6003", fmt::format("the fabric has no node \"{}\"", abridged(name)),
                      "Give a node's description or its GUID; the console's Dump lists them."};
}

}  // namespace

Result<Target> take_target(const Topology& topology, std::string_view& text) {
    text = trimmed(text);
    const bool quoted = text.starts_with('"');
    if (quoted) text.remove_prefix(1);
    const std::string_view name = text.substr(0, text.find_first_of(quoted ? "\"" : "[ \t"));
    text = trimmed(text.substr(std::min(text.size(), name.size() + (quoted ? 1 : 0))));
    const Result<NodeId> node = find_named(topology, name);
    if (!node) return node.error();
    if (!text.starts_with('[')) return Target{*node};

    const std::size_t close = std::min(text.find(']'), text.size());
    const std::string_view digits = trimmed(text.substr(1, close - 1));
    const auto port = parse_number(digits);
    const Node& named = topology[*node];
    if (close == text.size() || !port || *port >= named.ports.size() || (*port == 0 && !named.is_switch()))
        return Diagnostic{"E6004", fmt::format("{} has no port [{}]", topology.name(*node), abridged(digits)),
                          fmt::format("Write a number from 1 to {} in brackets.", named.ports.size() - 1)};
    text = trimmed(text.substr(close + 1));
    return Target{*node, PortNum{*port}};
}

Result<Target> find_client_node(const Topology& topology, std::string_view text) {
    text = trimmed(text);
    if (text.empty()) {
        for (const NodeId id : topology.nodes())
            if (topology[id].type == NodeType::adapter && !topology[id].is_aggregation_node()) return Target{id};
        return Target{NodeId{0}};
    }
    const std::size_t port_at = text.ends_with(']') ? std::min(text.rfind('['), text.size()) : text.size();
    const std::string quoted = fmt::format("\"{}\"{}", trimmed(text.substr(0, port_at)), text.substr(port_at));
    if (!text.starts_with('"')) text = quoted;
    return take_target(topology, text);
}

}  // namespace weft::sim
