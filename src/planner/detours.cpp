#include "planner/detours.hpp"

#include <algorithm>
#include <map>

#include "planner/adoption.hpp"
#include "planner/slow_cables.hpp"
#include "routing/switch_graph.hpp"
#include "verify/traffic.hpp"

namespace weft {
namespace {

// Another manager's routes move only for a gain beyond the noise of the measure.
constexpr double share_of_equals = 0.99;
// Tables that agree with a fresh routing in so many entries were made by the same engine for the same fabric.
constexpr double least_agreement = 0.85;
constexpr double least_overload = 1.1;
constexpr double share_of_a_return = 0.98;

using Entries = Indexed<ChannelId, std::size_t>;

Entries count_entries(const SwitchGraph& graph, const ForwardingTables& tables) {
    Entries entries(graph.channel_count());
    for (const SwitchId at : graph.switches())
        for (std::size_t index = 0; index < tables[at].block_count(); ++index)
            for (const PortNum port : tables[at].view(index))
                if (const ChannelId channel = graph.channel_at(at, port)) ++entries[channel];
    return entries;
}

// A slow cable may have been left on purpose.
bool leaves_a_cable_unused(const SwitchGraph& graph, const ForwardingTables& found, const ForwardingTables& fresh) {
    const Entries now = count_entries(graph, found), wanted = count_entries(graph, fresh);
    for (const ChannelId id : graph.channels()) {
        const Channel& channel = graph[id];
        if (now[id] + now[channel.reverse] == 0 && wanted[id] > 0 &&
            channel.megabits >=
                std::min(fastest_trunk(graph.topology(), channel.from), fastest_trunk(graph.topology(), channel.to)))
            return true;
    }
    return false;
}

SwitchGraph::Distances heights_above_hosts(const SwitchGraph& graph) {
    std::vector<SwitchId> with_hosts;
    std::ranges::copy_if(graph.switches(), std::back_inserter(with_hosts),
                         [&](SwitchId at) { return graph.host_count(at) > 0; });
    return graph.distances(with_hosts);
}

bool has_level_cables(const SwitchGraph& graph, const SwitchGraph::Distances& heights) {
    for (const ChannelId id : graph.channels())
        if (heights[graph[id].from] == heights[graph[id].to]) return true;
    return false;
}

// Switches that are equally far from the hosts have equally many cables, and none is slow.
bool looks_whole(const SwitchGraph& graph, const SwitchGraph::Distances& heights) {
    std::map<unsigned, std::size_t> cables;
    return std::ranges::all_of(graph.switches(), [&](SwitchId at) {
        const std::size_t own = graph.channels(at).size();
        const std::uint32_t fastest = fastest_trunk(graph.topology(), at);
        for (const ChannelId id : graph.channels(at))
            if (graph[id].megabits < fastest) return false;
        return cables.try_emplace(heights[at], own).first->second == own;
    });
}

// A manager ended while it moved routes back, so the cable that had returned carries some of them.
bool is_half_restored(const SwitchGraph& graph, const ForwardingTables& found, const ForwardingTables& fresh) {
    const Overlap overlap = overlap_of(found, fresh);
    if (overlap.differing > (1 - least_agreement) * overlap.filled) return false;
    const SwitchGraph::Distances heights = heights_above_hosts(graph);
    if (!looks_whole(graph, heights)) return false;
    // Outside a tree, a return that loses no packet may itself end a little short.
    if (has_level_cables(graph, heights)) return share_of_bandwidth(graph.topology(), found, fresh) < share_of_a_return;
    return measure_link_loads(graph.topology(), found).max_routes >
           least_overload * measure_link_loads(graph.topology(), fresh).max_routes;
}

}  // namespace

Detours find_detours(const Topology& topology, ForwardingTables found, const Routes& fresh) {
    const SwitchGraph graph(topology);
    found.resize(graph.switch_slots());
    if (!leaves_a_cable_unused(graph, found, fresh.tables))
        return is_half_restored(graph, found, fresh.tables) ? Detours::half_undone : Detours::none;
    const Overlap overlap = overlap_of(found, fresh.tables);
    const bool gains = overlap.differing <= (1 - least_agreement) * overlap.filled ||
                       share_of_bandwidth(topology, found, fresh.tables) < share_of_equals;
    return gains ? Detours::stale : Detours::none;
}

}  // namespace weft
