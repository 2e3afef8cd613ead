#include "routing/engines/tree/fat_tree.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "routing/completion.hpp"
#include "routing/engines/option_checks.hpp"
#include "routing/engines/tree/funnels.hpp"
#include "routing/engines/tree/shift_tuning.hpp"

namespace weft {
namespace {

constexpr std::size_t backbone_count = 4;
constexpr std::size_t most_named = 4;

// Pairs of switches or hosts for a warning, which names the first few and counts them all.
struct NamedPairs {
    std::size_t count = 0;
    std::string names;

    void add(const Topology& topology, auto from, auto to) {
        if (++count <= most_named)
            names += fmt::format("{}{} to {}", count > 1 ? ", " : "", topology.name(from), topology.name(to));
        if (count == most_named + 1) names += ", and others";
    }
};

// Roots for the multicast trees: top switches that are far apart in name order, and so most likely share no switch
// below them.
std::vector<SwitchId> backbone_roots(const SwitchGraph& graph, const TreeLevels& levels) {
    const std::vector<SwitchId> tops = top_switches(graph, levels);
    const std::size_t count = std::min(backbone_count, tops.size());
    std::vector<SwitchId> roots;
    roots.reserve(count);
    for (std::size_t index = 0; index < count; ++index)
        roots.push_back(*std::max_element(
            tops.begin() + (index * tops.size() / count), tops.begin() + ((index + 1) * tops.size() / count),
            [&](SwitchId a, SwitchId b) { return graph.channels(a).size() < graph.channels(b).size(); }));
    return roots;
}

HostCounts count_by_switch(const SwitchGraph& graph, std::span<const Destination> hosts) {
    HostCounts counts(graph.switch_slots());
    for (const Destination& host : hosts) ++counts[host.at.id];
    return counts;
}

std::vector<EndPortId> places_of(const SwitchGraph& graph, std::span<const Destination> hosts) {
    std::vector<EndPortId> places;
    for (const Destination& host : hosts) places.push_back(graph.topology()[host.id].present ? host.id : EndPortId{});
    return places;
}

// The order of hosts that shift patterns are expected in.
enum class Order : std::uint8_t { by_leaf, by_name };

// `others` are routed last and their traffic is not counted, so they cannot upset the balance of `compute`.
Routes route_hosts(const SwitchGraph& graph, const TreeLevels& levels, std::span<const Destination> compute,
                   std::span<const Destination> others, Order order, const std::stop_token& stop) {
    Routes routes;
    routes.method = fmt::format("fat tree of {}", counted(levels.count, "level"));
    std::vector<HostGroup> groups = group_by_switch(graph, compute);
    for (const HostGroup& group : groups)
        std::ranges::copy(places_of(graph, group), std::back_inserter(routes.host_order));
    std::ranges::move(group_by_switch(graph, others), std::back_inserter(groups));
    const HostCounts senders = count_by_switch(graph, compute);

    const UpDown up_down(graph, tree_order(graph, levels));
    routes.tables = route_by_funnels(graph, levels, up_down, groups, senders, stop);
    if (order == Order::by_name && tune_for_shifts(graph, up_down, compute, routes.tables, stop))
        routes.host_order = places_of(graph, compute);
    if (complete_routes(graph, routes, backbone_roots(graph, levels), stop)) {
        // Nothing shares these tables yet, and they are quicker to read with the amended blocks merged in.
        for (Lft& table : routes.tables) table.edit_entries();
        return routes;
    }

    // The tree's own order leaves no safe multicast tree, so rank all switches from one leaf. That wastes some cables,
    // but it connects every pair and always has a backbone.
    const UpDown from_pivots(graph, order_from(graph, levels.pivots));
    routes.tables.clear();
    routes.tables = route_by_funnels(graph, levels, from_pivots, groups, senders, stop);
    routes.backbones = {from_pivots.parents()};
    routes.method += ", ranked from one leaf";
    return routes;
}

// Removes the listed hosts from `hosts`, and returns them. A port's GUID names that port, and a node's GUID all its
// ports.
std::vector<Destination> take_listed(const Topology& topology, const GuidList& list, std::vector<Destination>& hosts) {
    absl::flat_hash_set<EndPortId> ports;
    absl::flat_hash_set<NodeId> nodes;
    for (const GuidEntry& entry : list.entries) {
        if (const EndPortId port = topology.find_end_port(entry.guid))
            ports.insert(port);
        else
            nodes.insert(topology.find_node(entry.guid));
    }
    const auto taken = std::ranges::stable_partition(hosts, [&](const Destination& host) {
        return !ports.contains(host.id) && !nodes.contains(topology[host.id].at.node);
    });
    std::vector<Destination> listed(taken.begin(), taken.end());
    hosts.erase(taken.begin(), taken.end());
    return listed;
}

// The hops that a route climbs after it has once descended.
unsigned reverse_hops(const SwitchGraph& graph, const TreeLevels& levels, const Routes& routes, SwitchId at, Lid lid) {
    unsigned count = 0;
    bool descended = false;
    while (const ChannelId channel = graph.channel_at(at, routes.tables[at][lid])) {
        const int rise = levels.heights[graph[channel].to] - levels.heights[at];
        descended = descended || rise < 0;
        count += descended && rise > 0 ? 1 : 0;
        at = graph[channel].to;
    }
    return count;
}

void check_reverse_hops(const SwitchGraph& graph, const TreeLevels& levels, std::span<const Destination> io_nodes,
                        unsigned allowed, Routes& routes) {
    std::map<unsigned, NamedPairs> by_need;
    for (const Destination& from : io_nodes)
        for (const Destination& to : io_nodes)
            if (const unsigned needed = reverse_hops(graph, levels, routes, from.at.id, to.lid); needed > allowed)
                by_need[needed].add(graph.topology(), from.id, to.id);
    for (const auto& [needed, pairs] : by_need)
        routes.warnings.push_back(
            {"W3010",
             fmt::format("max_reverse_hops is {}, but it takes {} to connect {} of I/O nodes: {}.", allowed, needed,
                         counted(pairs.count, "pair"), pairs.names),
             fmt::format("They are connected all the same, with no credit loop. Set -H {} to accept this.",
                         by_need.rbegin()->first)});
}

// Warns of missing cables. A switch should have a cable to a parent if more than three quarters of its siblings, the
// other switches under its parents, have one.
void check_cables(const SwitchGraph& graph, const TreeLevels& levels, Routes& routes) {
    Indexed<SwitchId, absl::flat_hash_set<SwitchId>> parents(graph.switch_slots()), children(graph.switch_slots());
    for (const ChannelId id : graph.channels())
        if (const Channel& up = graph[id]; levels.heights[up.to] == levels.heights[up.from] + 1) {
            parents[up.from].insert(up.to);
            children[up.to].insert(up.from);
        }

    NamedPairs missing;
    for (const SwitchId at : graph.switches()) {
        absl::flat_hash_set<SwitchId> siblings;
        for (const SwitchId parent : parents[at]) siblings.insert(children[parent].begin(), children[parent].end());
        siblings.erase(at);
        Indexed<SwitchId, std::size_t> votes(graph.switch_slots());
        for (const SwitchId sibling : siblings)
            for (const SwitchId parent : parents[sibling]) ++votes[parent];
        for (const SwitchId parent : graph.switches())
            if (4 * votes[parent] > 3 * siblings.size() && !parents[at].contains(parent))
                missing.add(graph.topology(), at, parent);
    }
    if (missing.count == 0) return;
    routes.warnings.push_back(
        {"W3011",
         fmt::format("In the fat tree, {} no cable at all between them: {}.",
                     counted(missing.count, "pair of switches has", "pairs of switches have"), missing.names),
         "It is still routed as a tree, with less bandwidth. Check the cables there."});
}

}  // namespace

Routes route_tree(const SwitchGraph& graph, const TreeLevels& levels, const std::stop_token& stop) {
    Routes routes = route_hosts(graph, levels, graph.hosts_in_order(), {}, Order::by_name, stop);
    check_cables(graph, levels, routes);
    return routes;
}

Result<Routes, Refusal> route_fat_tree(const Topology& topology, const RoutingOptions& options) {
    const SwitchGraph graph(topology);
    std::vector<Destination> others = graph.hosts_in_order();
    const std::vector<Destination> io_nodes = take_listed(topology, options.io_nodes, others);
    const std::vector<Destination> compute = options.compute_nodes.entries.empty()
                                                 ? std::exchange(others, {})
                                                 : take_listed(topology, options.compute_nodes, others);
    if (compute.empty() && !options.compute_nodes.entries.empty())
        return Refusal{fmt::format("{} names no compute node of this fabric", options.compute_nodes.file)};
    others.insert(others.end(), io_nodes.begin(), io_nodes.end());

    const std::vector<SwitchId> roots = find_listed_switches(topology, options.roots);
    const HostCounts hosts = count_by_switch(graph, compute);
    const TreeLevels levels = roots.empty() ? find_levels(graph, hosts) : levels_below(graph, hosts, roots);
    if (!levels.objection.empty()) return Refusal{"the fabric is not a tree: " + levels.objection};

    Routes routes = route_hosts(graph, levels, compute, others, Order::by_leaf, options.stop);
    check_cables(graph, levels, routes);
    check_reverse_hops(graph, levels, io_nodes, options.max_reverse_hops, routes);
    return routes;
}

}  // namespace weft
