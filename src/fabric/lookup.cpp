#include "fabric/lookup.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "base/text.hpp"

namespace weft {
namespace {

std::vector<NodeId> nodes_named(const Topology& topology, std::string_view name) {
    name = trimmed(name);
    if (const auto number = parse_number(name, 16); number && name.size() > 6) {
        if (const NodeId node = topology.find_node(Guid{*number})) return {node};
        if (const EndPortId port = topology.find_end_port(Guid{*number})) return {topology[port].at.node};
    }
    std::vector<NodeId> exactly, by_first_word, partly;
    const std::string wanted = lower_case(name);
    for (const NodeId id : topology.nodes()) {
        const std::string description = lower_case(topology.name(id));
        if (description == wanted) exactly.push_back(id);
        if (wanted.empty() || description.find(wanted) == std::string::npos) continue;
        partly.push_back(id);
        if (description.starts_with(wanted + ' ')) by_first_word.push_back(id);
    }
    std::vector<NodeId> found = !exactly.empty() ? exactly : !by_first_word.empty() ? by_first_word : partly;
    // A device that has been replaced leaves a namesake behind.
    const auto is_cabled = [&](NodeId id) {
        return std::ranges::any_of(topology[id].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    };
    if (std::ranges::any_of(found, is_cabled)) std::erase_if(found, std::not_fn(is_cabled));
    return found;
}

struct NameAndPort {
    std::string_view name;
    std::optional<std::uint64_t> port;
};

NameAndPort split_off_port(std::string_view text) {
    const std::string_view open = text.substr(0, text.size() - std::size_t{text.ends_with(']')});
    const std::string_view head = open.substr(0, open.find_last_not_of("0123456789") + 1);
    if (const auto port = parse_number(open.substr(head.size())))
        for (const std::string_view separator : {":", "[", " port "})
            if (head.ends_with(separator)) return {head.substr(0, head.size() - separator.size()), port};
    return {text};
}

}  // namespace

Result<PortRef> look_up(const Topology& topology, std::string_view text) {
    // A description may itself end like a port, but must not pass for a port of a node that is named by its GUID.
    NameAndPort meant = split_off_port(trimmed(text));
    const bool has_guid = meant.port && topology.find_node(Guid{parse_number(meant.name).value_or(0)});
    std::vector<NodeId> found = nodes_named(topology, text);
    if (!has_guid && found.size() == 1 && equal_ignoring_case(topology.name(found[0]), trimmed(text))) meant = {text};
    if (meant.port) found = nodes_named(topology, meant.name);

    if (found.empty())
        return Diagnostic{"E4012", fmt::format("no node is named \"{}\".", meant.name),
                          "Give a node's description or GUID."};
    if (found.size() > 1) {
        std::string some;
        for (const NodeId id : std::span(found).first(std::min<std::size_t>(found.size(), 4)))
            some += fmt::format("{}{} ({})", some.empty() ? "" : ", ", topology.name(id), topology[id].guid);
        return Diagnostic{
            "E4013", fmt::format("\"{}\" fits {}, among them {}.", meant.name, counted(found.size(), "node"), some),
            "Give more of the description, or the GUID."};
    }
    const std::size_t ports = topology[found[0]].external_ports().size();
    if (meant.port && (*meant.port < 1 || *meant.port > ports))
        return Diagnostic{"E4014", fmt::format("{} has no port {}.", topology.name(found[0]), *meant.port),
                          fmt::format("Its ports go from 1 to {}.", ports)};
    return PortRef{found[0], meant.port ? PortNum{*meant.port} : no_port};
}

}  // namespace weft
