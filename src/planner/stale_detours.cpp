#include "planner/stale_detours.hpp"

#include <algorithm>
#include <map>

#include "planner/slow_cables.hpp"
#include "planner/table_measures.hpp"
#include "routing/switch_graph.hpp"
#include "verify/traffic.hpp"

namespace weft {
namespace {

// Another manager's routes stay if they give this share of a fresh routing's bandwidth. The rest is within the noise of
// the estimate.
constexpr double share_of_equals = 0.99;
// Tables that agree with a fresh routing in so many entries were made by the same engine for the same fabric.
constexpr double least_agreement = 0.85;
// In a small fabric one cable carries many of the routes, so less agreement is enough where much bandwidth is lost.
constexpr double least_agreement_at_a_loss = 0.7;
constexpr double share_of_a_loss = 0.9;
// Signs that routes were moved back only in part: in a tree, the fullest link has this many times the routes that it
// would have in a fresh routing; in other shapes, the bandwidth is below this share.
constexpr double least_overload = 1.1;
constexpr double share_of_a_return = 0.98;

// Whether a cable that the fresh routing uses carries no route. A slow cable does not count, since it may be avoided on
// purpose.
bool leaves_a_cable_unused(const SwitchGraph& graph, const Lfts& found, const Lfts& fresh) {
    const auto now = count_entries(graph, found), wanted = count_entries(graph, fresh);
    for (const ChannelId id : graph.channels()) {
        const Channel& channel = graph[id];
        if (now[id] + now[channel.reverse] == 0 && wanted[id] > 0 &&
            channel.megabits >=
                std::min(fastest_trunk(graph.topology(), channel.from), fastest_trunk(graph.topology(), channel.to)))
            return true;
    }
    return false;
}

// Whether a cable joins two switches that are equally far from the hosts, which none does in a tree.
bool has_cables_within_a_level(const SwitchGraph& graph, const SwitchGraph::Distances& heights) {
    for (const ChannelId id : graph.channels())
        if (heights[graph[id].from] == heights[graph[id].to]) return true;
    return false;
}

// Whether the fabric seems undamaged: switches that are equally far from the hosts have equally many cables, and no
// cable is slow.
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

// Whether a manager seems to have stopped while it moved routes back to a cable that had returned. That cable then
// carries some routes, but too few.
bool is_half_restored(const SwitchGraph& graph, const Lfts& found, const Lfts& fresh, double share) {
    const Overlap overlap = overlap_of(found, fresh);
    if (overlap.differing >
        (1 - (share < share_of_a_loss ? least_agreement_at_a_loss : least_agreement)) * overlap.filled)
        return false;
    const SwitchGraph::Distances heights = graph.distances_from_hosts();
    if (!looks_whole(graph, heights)) return false;
    // Outside a tree, a lossless move back may itself stop a little short of the fresh routing, so only a clear loss of
    // bandwidth counts.
    if (has_cables_within_a_level(graph, heights)) return share < share_of_a_return;
    return measure_link_loads(graph.topology(), found).max_routes >
           least_overload * measure_link_loads(graph.topology(), fresh).max_routes;
}

}  // namespace

Detours find_detours(const Topology& topology, Lfts found, const Routes& fresh, double share) {
    const SwitchGraph graph(topology);
    found.resize(graph.switch_slots());
    if (!leaves_a_cable_unused(graph, found, fresh.tables))
        return is_half_restored(graph, found, fresh.tables, share) ? Detours::half_undone : Detours::none;
    const Overlap overlap = overlap_of(found, fresh.tables);
    const bool gains = overlap.differing <= (1 - least_agreement) * overlap.filled || share < share_of_equals;
    return gains ? Detours::stale : Detours::none;
}

}  // namespace weft
