#include "fabric/lookup.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/host_list.hpp"

namespace weft {
namespace {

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

// A replaced device stays in the topology, uncabled, under the same description as its successor: prefer the cabled
// one. That does not apply to factory descriptions, which unrelated devices share.
void drop_replaced(const Topology& topology, std::vector<NodeId>& nodes) {
    const auto is_cabled = [&](NodeId id) {
        return std::ranges::any_of(topology[id].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    };
    const auto is_replaced = [&](NodeId id) { return !is_cabled(id) && !is_anonymous(topology[id].description); };
    if (std::ranges::any_of(nodes, is_cabled)) std::erase_if(nodes, is_replaced);
}

Diagnostic no_node_named(std::string_view name) {
    return {"E4012", fmt::format("no node is named \"{}\".", abridged(name)),
            "Give a host's name, or a node's description, GUID or LID."};
}

Diagnostic several_nodes_named(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes) {
    return {"E4013", list_choices(topology, name, nodes) + ".", "Give one of them in full, or only its GUID."};
}

Result<PortRef> port_numbered(const Topology& topology, NodeId node, std::uint64_t port) {
    const std::size_t ports = topology[node].external_ports().size();
    if (port >= 1 && port <= ports) return PortRef{node, PortNum{port}};
    return Diagnostic{"E4014", fmt::format("{} has no port {}.", topology.name(node), port),
                      fmt::format("Its ports go from 1 to {}.", ports)};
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
        if (description.starts_with(wanted + ' ') || switch_name_in(description) == wanted) by_first_word.push_back(id);
    }
    std::vector<NodeId> found = !exactly.empty() ? exactly : !by_first_word.empty() ? by_first_word : partly;
    drop_replaced(topology, found);
    return {std::move(found), !exactly.empty()};
}

Result<PortRef> find_node_named(const Topology& topology, std::string_view name) {
    if (const PortRef found = find_by_number(topology, name)) return found;
    const Matches matches = nodes_described(topology, name);
    if (const auto lid = parse_lid(name); lid && !matches.exact)
        return Diagnostic{"E8201", fmt::format("no port has LID {}.", *lid), "Give a node's name, GUID or LID."};
    if (matches.nodes.empty()) return no_node_named(name);
    if (matches.nodes.size() > 1) return several_nodes_named(topology, name, matches.nodes);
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
    const auto found = find_node_named(topology, meant.name);
    return found ? port_numbered(topology, found->node, *meant.port) : found;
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

std::optional<Lid> parse_lid(std::string_view text) {
    const auto number = text.starts_with('0') && !text.starts_with("0x") ? std::nullopt : parse_number(text);
    return number && *number <= permissive_lid.value() ? std::optional(Lid{*number}) : std::nullopt;
}

Result<PortRef> look_up(const Topology& topology, std::string_view text) {
    text = trimmed(text);
    const NameAndRemark placed = split_off_remark(text);
    if (split_off_port(placed.remark).port && !is_only_a_description(topology, text, placed.name))
        return find_host_at(topology, placed);
    return find_port_named(topology, text);
}

NodeNames::NodeNames(const Topology& topology) : topology_(topology), hosts_(topology) {
    for (const NodeId id : topology.nodes()) {
        const Node& node = topology[id];
        std::string description = folded(node.description);
        if (description.empty() || topology.find_node(node.guid) != id) continue;
        if (const std::string_view name = switch_name_in(description); node.is_switch() && !name.empty())
            by_switch_name_[std::string(name)].push_back(id);
        by_description_[std::move(description)].push_back(id);
    }
}

std::vector<NodeId> NodeNames::described_as(std::string_view description) const {
    const auto found = by_description_.find(folded(description));
    std::vector<NodeId> nodes = found == by_description_.end() ? std::vector<NodeId>() : found->second;
    drop_replaced(topology_, nodes);
    return nodes;
}

std::vector<NodeId> NodeNames::called(std::string_view name) const {
    const std::string wanted = folded(name);
    std::vector<NodeId> nodes;
    for (const auto* index : {&by_switch_name_, &by_description_})
        if (const auto found = index->find(wanted); found != index->end())
            nodes.insert(nodes.end(), found->second.begin(), found->second.end());
    drop_replaced(topology_, nodes);
    // Hosts choose their own names, so a switch's goes first.
    const bool names_switch = std::ranges::any_of(nodes, [this](NodeId id) { return topology_[id].is_switch(); });
    const Host* host = names_switch ? nullptr : hosts_.named(name);
    return host != nullptr ? host->adapters : nodes;
}

Result<std::vector<PortRef>> NodeNames::find_one(std::string_view text) const {
    if (const PortRef numbered = find_by_number(topology_, text)) return std::vector{numbered};
    NameAndPort meant = split_off_port(text);
    const PortRef numbered = meant.port ? find_by_number(topology_, meant.name) : PortRef{};
    std::vector<NodeId> nodes = numbered ? std::vector{numbered.node} : called(meant.name);
    if (nodes.empty() && meant.port) {
        meant = {text};
        nodes = called(text);
    }
    const Host* host = hosts_.named(meant.name);
    if (nodes.size() > 1 && (host == nullptr || host->adapters != nodes))
        return several_nodes_named(topology_, meant.name, nodes);

    std::vector<PortRef> found;
    for (const NodeId node : nodes)
        if (const auto port = meant.port ? port_numbered(topology_, node, *meant.port) : PortRef{node, no_port})
            found.push_back(*port);
        else if (found.empty() && node == nodes.back())
            return port.error();
    return found;
}

Result<std::vector<PortRef>> NodeNames::find_listed(std::string_view list, std::string_view separators) const {
    const auto names = expand_host_list(list, separators);
    if (!names) return names.error();
    std::vector<PortRef> all;
    absl::flat_hash_set<PortRef> seen;
    absl::flat_hash_set<std::string> asked;
    std::vector<std::string> unknown;
    for (const std::string& name : *names) {
        if (trimmed(name).empty() || !asked.insert(folded(name)).second) continue;
        const auto found = find_one(trimmed(name));
        if (!found) return found.error();
        if (found->empty()) unknown.emplace_back(trimmed(name));
        std::ranges::copy_if(*found, std::back_inserter(all), [&](PortRef each) { return seen.insert(each).second; });
    }
    if (all.empty()) return no_node_named(list);
    if (unknown.empty()) return all;
    const std::string listed = std::ranges::all_of(unknown, suits_slurm) ? compress_host_list(unknown)
                                                                         : fmt::to_string(fmt::join(unknown, ", "));
    return Diagnostic{"E3102",
                      fmt::format("the fabric does not have {} of the list: {}.", counted(unknown.size(), "name"),
                                  abridged(listed, 200)),
                      "Leave them out. A host that has no host name yet goes by its GUID."};
}

Result<std::vector<PortRef>> NodeNames::find_whole(std::string_view text) const {
    text = trimmed(text);
    auto one = find_one(text);
    auto listed = find_listed(text, ",\r\n");
    // "leaf07[12]" is a port if there is a switch leaf07. But no host can take a list's place by the name it chooses.
    const bool is_switch = one && !one->empty() && topology_[one->front().node].is_switch();
    if (is_switch || (!listed && (!one || !one->empty()))) return one;
    // Descriptions hold blanks, so those part a list only if it makes no sense otherwise.
    if (listed || words(text).size() < 2) return listed;
    auto by_blanks = find_listed(text, ", \t\r\n");
    return by_blanks ? std::move(by_blanks) : std::move(listed);
}

Result<std::vector<PortRef>> NodeNames::find(std::string_view text) const {
    // "node0412 (leaf07 port 12)" picks a port by its place, which only look_up() does.
    const bool has_place = split_off_port(split_off_remark(trimmed(text)).remark).port.has_value();
    auto whole = find_whole(text);
    if (whole && !has_place) return whole;
    const auto one = look_up(topology_, text);
    const bool is_list = text.find_first_of("[,") != std::string_view::npos;
    // A list of hosts that are not there must not turn into a port of whichever node has their stem in its name.
    const bool is_stem = one && text.find('[') != std::string_view::npos && !topology_[one->node].is_switch();
    if (one && (has_place || !is_stem)) return std::vector{*one};
    return whole || is_list || one ? std::move(whole) : one.error();
}

Result<std::vector<PortRef>> look_up_all(const Topology& topology, std::string_view text) {
    return NodeNames(topology).find(text);
}

std::string list_choices(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes) {
    constexpr std::size_t most = 8;
    std::vector<std::string> names;
    for (const NodeId id : std::span(nodes).first(std::min(nodes.size(), most))) names.push_back(topology.name(id));
    return fmt::format("\"{}\" matches {}{} {}", abridged(name), counted(nodes.size(), "node"),
                       nodes.size() > most ? ", among them" : ":", fmt::join(names, ", "));
}

}  // namespace weft
