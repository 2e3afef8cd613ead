// GET /v1/export: the fabric in the formats of ibnetdiscover, Slurm and Graphviz.
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <set>

#include "api/endpoints/call.hpp"
#include "api/stream.hpp"
#include "base/text.hpp"
#include "fabric/fabric_file.hpp"
#include "fabric/hosts.hpp"
#include "routing/switch_graph.hpp"

namespace weft::api {
namespace {

using SwitchNames = Indexed<SwitchId, std::string>;

SwitchNames slurm_switch_names(const SwitchGraph& graph) {
    SwitchNames names(graph.switch_slots());
    absl::flat_hash_map<std::string, unsigned> uses{{"fabric", 1}};
    for (const SwitchId id : graph.switches()) {
        const Node& node = graph.topology().node_of(id);
        names[id] = trimmed(node.description).substr(0, 40);
        if (names[id].empty()) names[id] = to_string(node.guid);
        std::ranges::replace_if(
            names[id], [](char letter) { return !absl::ascii_isalnum(letter) && letter != '-' && letter != '.'; }, '_');
        ++uses[names[id]];
    }
    for (const SwitchId id : graph.switches())
        if (uses[names[id]] > 1) names[id] += fmt::format("_{:016x}", graph.topology().node_of(id).guid.value());
    return names;
}

struct SlurmLeaves {
    std::vector<SwitchId> all;     // the switches that have hosts
    std::vector<SwitchId> listed;  // those that a host is listed under
};

// A host with several rails is listed once, under the one of its leaves that has the most hosts. So hosts that share
// their leaves stay together, also if one of them lacks a rail.
SlurmLeaves write_leaves(const SwitchGraph& graph, const SwitchNames& names, std::string& text) {
    const Hosts hosts(graph.topology());
    SlurmLeaves leaves;
    Indexed<SwitchId, std::set<const Host*>> hosts_on(graph.switch_slots());
    for (const SwitchId id : graph.switches()) {
        for (const Destination& each : graph.destinations(id)) {
            const NodeId node = graph.topology()[each.id].at.node;
            const Host* host = hosts.of(node);
            if (host == nullptr || graph.topology()[node].type != NodeType::adapter) continue;
            if (host->is_named)
                hosts_on[id].insert(host);
            else
                text +=
                    fmt::format("# {} is left out: its description holds no host name.\n", graph.topology()[node].guid);
        }
        if (!hosts_on[id].empty()) leaves.all.push_back(id);
    }

    std::vector<SwitchId> fullest_first = leaves.all;
    std::ranges::sort(fullest_first, [&](SwitchId a, SwitchId b) {
        return hosts_on[a].size() != hosts_on[b].size() ? hosts_on[a].size() > hosts_on[b].size()
                                                        : natural_less(names[a], names[b]);
    });
    absl::flat_hash_set<const Host*> placed;
    for (const SwitchId id : fullest_first)
        std::erase_if(hosts_on[id], [&](const Host* host) { return !placed.insert(host).second; });

    for (const SwitchId id : leaves.all) {
        if (hosts_on[id].empty()) continue;
        std::vector<std::string_view> listed;
        for (const Host* host : hosts_on[id]) listed.emplace_back(host->name);
        text += fmt::format("SwitchName={} Nodes={}\n", names[id], fmt::join(listed, ","));
        leaves.listed.push_back(id);
    }
    return leaves;
}

// Slurm's tree has hosts only at its leaves, and a job can span only what lies below one switch. So where no switch has
// all leaves below it, one named "fabric" is made up.
std::string slurm_topology(const Topology& topology) {
    const SwitchGraph graph(topology);
    const SwitchNames names = slurm_switch_names(graph);
    std::string text = "# For TopologyPlugin=topology/tree.\n";
    const SlurmLeaves leaves = write_leaves(graph, names, text);
    const SwitchGraph::Distances heights = graph.distances(leaves.all);
    std::vector<SwitchId> rising(graph.switches().begin(), graph.switches().end());
    std::erase_if(rising, [&](SwitchId id) { return heights[id] == SwitchGraph::unreachable; });
    std::ranges::stable_sort(rising, {}, [&](SwitchId id) { return heights[id]; });

    // A switch has a leaf below it if they are no further apart than it is high.
    const auto spans_all = [&](SwitchId top) {
        const SwitchGraph::Distances distances = graph.distances(top);
        return std::ranges::all_of(leaves.listed, [&](SwitchId leaf) { return distances[leaf] == heights[top]; });
    };
    std::set<SwitchId> tops, written(leaves.listed.begin(), leaves.listed.end());
    std::uint16_t height = 0;
    for (const SwitchId id : rising) {
        // Once a switch spans all leaves, any that seem higher still are only leaves without hosts.
        if (std::exchange(height, heights[id]) != heights[id] && std::ranges::any_of(tops, spans_all)) return text;
        std::set<std::string> children;
        for (const ChannelId channel : graph.channels(id))
            if (const SwitchId child = graph[channel].to; heights[child] < heights[id] && written.contains(child)) {
                children.insert(names[child]);
                tops.erase(child);
            }
        if (!children.empty()) {
            text += fmt::format("SwitchName={} Switches={}\n", names[id], fmt::join(children, ","));
            written.insert(id);
        }
        if (written.contains(id)) tops.insert(id);
    }

    if (tops.empty() || std::ranges::any_of(tops, spans_all)) return text;
    std::set<std::string> top_names;
    for (const SwitchId id : tops) top_names.insert(names[id]);
    return text + fmt::format("SwitchName=fabric Switches={}\n", fmt::join(top_names, ","));
}

void write_graph_node(Output& output, const View& view, NodeId node) {
    output.add(fmt::format("  \"{}\" [label={}, shape={}{}];\n", view.topology[node].guid,
                           in_quotes(absl::StrReplaceAll(view.name(node), {{"&", "&amp;"}})),
                           view.topology[node].is_switch() ? "box" : "ellipse",
                           view.is_present(node) ? "" : ", style=dashed"));
}

void write_graph_edge(Output& output, const Topology& topology, const Cable& cable) {
    output.add(fmt::format(
        "  \"{}\" -- \"{}\" [taillabel={}, headlabel={}, tooltip=\"{}\"{}];\n", topology[cable.from.node].guid,
        topology[cable.to.node].guid, cable.from.port, cable.to.port, cable.link.rate,
        cable.state == LinkState::up ? "" : fmt::format(", color=red, label={}", name_of(cable.state))));
}

Stream graphviz(const std::shared_ptr<const View>& view) {
    const std::vector<NodeId> nodes = view->by_name(view->nodes());
    const std::vector<Cable> cables = view->cables(nodes);
    return stream_of(
        {fixed_text("graph fabric {\n"),
         {nodes.size(), [=](Output& output, std::size_t at) { write_graph_node(output, *view, nodes[at]); }},
         {cables.size(), [=](Output& output, std::size_t at) { write_graph_edge(output, view->topology, cables[at]); }},
         fixed_text("}\n")});
}

}  // namespace

Response get_export(const Call& call) {
    const auto format = call.choice("format", {"ibnetdiscover", "slurm", "graphviz"});
    const auto view = call.view();
    if (format == 2) return {.content_type = plain_text, .stream = graphviz(view)};
    return {.content_type = plain_text,
            .body = format == 0 ? write_fabric(view->topology) : slurm_topology(view->topology)};
}

}  // namespace weft::api
