#include "fabric/lookup.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"

namespace weft {
namespace {

// A number with a leading zero, like "07", is taken as part of a name and not as a LID.
std::optional<Lid> parse_lid(std::string_view text) {
    const auto number = text.starts_with('0') && !text.starts_with("0x") ? std::nullopt : parse_number(text);
    return number && *number <= permissive_lid.value() ? std::optional(Lid{*number}) : std::nullopt;
}

PortRef place_of(const Topology& topology, EndPortId id) {
    if (!id) return {};
    return topology.node_of(id).is_switch() ? PortRef{topology[id].at.node, no_port} : topology[id].at;
}

PortRef find_by_number(const Topology& topology, std::string_view name) {
    // The GUID in "leaf (0x...)" decides alone, since the description may have changed since that was printed.
    if (const NodeId node = topology.find_node(parse_guid(split_off_remark(name).remark))) return {node, no_port};
    if (const Guid guid = parse_guid(name)) {
        const NodeId node = topology.find_node(guid);
        const PortRef port = place_of(topology, topology.find_end_port(guid));
        if (node || port) return node && node != port.node ? PortRef{node, no_port} : port;
    }
    const auto lid = parse_lid(name);
    return lid ? place_of(topology, topology.owner_of(*lid)) : PortRef{};
}

struct Matches {
    std::vector<NodeId> nodes;
    bool exact = false;
};

Matches nodes_described(const Topology& topology, std::string_view name) {
    const std::string wanted = folded(name);
    if (wanted.empty()) return {};
    std::vector<NodeId> exactly, by_first_word, partly;
    for (const NodeId id : topology.nodes()) {
        const std::string description = folded(topology[id].description);
        if (description.find(wanted) == std::string::npos || topology.find_node(topology[id].guid) != id) continue;
        partly.push_back(id);
        if (description == wanted) exactly.push_back(id);
        if (description.starts_with(wanted + ' ')) by_first_word.push_back(id);
    }
    std::vector<NodeId> found = !exactly.empty() ? exactly : !by_first_word.empty() ? by_first_word : partly;
    // A replaced device stays in the topology, uncabled, under the same description as its successor: prefer the cabled
    // one. That does not apply to factory descriptions, which unrelated devices share.
    const auto is_cabled = [&](NodeId id) {
        return std::ranges::any_of(topology[id].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    };
    const auto is_replaced = [&](NodeId id) { return !is_cabled(id) && !is_anonymous(topology[id].description); };
    if (std::ranges::any_of(found, is_cabled)) std::erase_if(found, is_replaced);
    return {std::move(found), !exactly.empty()};
}

Result<PortRef> find_node_named(const Topology& topology, std::string_view name) {
    if (const PortRef found = find_by_number(topology, name)) return found;
    const Matches matches = nodes_described(topology, name);
    if (const auto lid = parse_lid(name); lid && !matches.exact)
        return Diagnostic{"E8201", fmt::format("no port has LID {}.", *lid), "Give a node's name, GUID or LID."};
    if (matches.nodes.empty())
        return Diagnostic{"E4012", fmt::format("no node is named \"{}\".", abridged(name)),
                          "Give a node's description, GUID or LID."};
    if (matches.nodes.size() > 1)
        return Diagnostic{"E4013", list_choices(topology, name, matches.nodes) + ".",
                          "Give one of them in full, or only its GUID."};
    return PortRef{matches.nodes[0], no_port};
}

// A host could describe itself as "leaf07:12" to be taken for that switch port. So such a text counts as a description
// only if its first part, `head`, names no node.
bool is_only_a_description(const Topology& topology, std::string_view text, std::string_view head) {
    return !find_by_number(topology, head) && !nodes_described(topology, head).exact &&
           nodes_described(topology, text).exact;
}

Result<PortRef> find_port_named(const Topology& topology, std::string_view text) {
    const NameAndPort meant = split_off_port(text);
    if (!meant.port || parse_guid(text) || is_only_a_description(topology, text, meant.name))
        return find_node_named(topology, text);
    auto found = find_node_named(topology, meant.name);
    if (!found) return found;
    const std::size_t ports = topology[found->node].external_ports().size();
    if (*meant.port < 1 || *meant.port > ports)
        return Diagnostic{"E4014", fmt::format("{} has no port {}.", topology.name(found->node), *meant.port),
                          fmt::format("Its ports go from 1 to {}.", ports)};
    return PortRef{found->node, PortNum{*meant.port}};
}

// Resolves "node0412 (leaf07 port 12)" to the port of node0412 that is cabled to that switch port, or last was.
Result<PortRef> find_host_at(const Topology& topology, const NameAndRemark& meant) {
    const auto place = find_port_named(topology, meant.remark);
    const EndPortId behind = place && place->port != no_port ? topology[*place].delivers_to : EndPortId{};
    auto host = find_node_named(topology, meant.name);
    const bool fits = behind && (host ? host->node == topology[behind].at.node
                                      : folded(topology.node_of(behind).description) == folded(meant.name));
    return fits ? topology[behind].at : host;
}

}  // namespace

Result<PortRef> look_up(const Topology& topology, std::string_view text) {
    text = trimmed(text);
    const NameAndRemark placed = split_off_remark(text);
    if (split_off_port(placed.remark).port && !is_only_a_description(topology, text, placed.name))
        return find_host_at(topology, placed);
    return find_port_named(topology, text);
}

std::string list_choices(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes) {
    constexpr std::size_t most = 8;
    std::vector<std::string> names;
    for (const NodeId id : std::span(nodes).first(std::min(nodes.size(), most))) names.push_back(topology.name(id));
    return fmt::format("\"{}\" matches {}{} {}", abridged(name), counted(nodes.size(), "node"),
                       nodes.size() > most ? ", among them" : ":", fmt::join(names, ", "));
}

}  // namespace weft
