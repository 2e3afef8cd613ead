#include "routing/engines/dragonfly.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace weft {
namespace {

// Cables inside a full mesh lie in many triangles; those between groups do so only by chance.
Indexed<ChannelId, bool> inside_full_meshes(const SwitchGraph& graph) {
    Indexed<ChannelId, unsigned> triangles(graph.channel_count());
    Indexed<SwitchId, SwitchId> neighbour_of(graph.switch_slots());
    for (const SwitchId at : graph.switches()) {
        for (const ChannelId channel : graph.channels(at)) neighbour_of[graph[channel].to] = at;
        for (const ChannelId channel : graph.channels(at))
            for (const ChannelId onward : graph.channels(graph[channel].to))
                triangles[channel] += neighbour_of[graph[onward].to] == at ? 1 : 0;
    }
    const unsigned most = triangles.empty() ? 0 : std::ranges::max(triangles);
    Indexed<ChannelId, bool> inside;
    for (const unsigned count : triangles) inside.add(2 * count > most);
    return inside;
}

Indexed<ChannelId, bool> at_switches_with_hosts(const SwitchGraph& graph) {
    Indexed<ChannelId, bool> inside;
    for (const ChannelId id : graph.channels())
        inside.add(graph.host_count(graph[id].from) + graph.host_count(graph[id].to) > 0);
    return inside;
}

// The number of groups that the `inside` channels connect. It is 0 unless there are at least three, of like size, and
// cables join most pairs of them.
std::size_t count_groups(const SwitchGraph& graph, const Indexed<ChannelId, bool>& inside) {
    Indexed<SwitchId, std::size_t> group_of(graph.switch_slots());  // from 1
    std::vector<std::size_t> sizes;
    for (const SwitchId first : graph.switches()) {
        if (group_of[first] != 0) continue;
        std::vector<SwitchId> members{first};
        group_of[first] = sizes.size() + 1;
        for (std::size_t index = 0; index < members.size(); ++index)
            for (const ChannelId id : graph.channels(members[index]))
                if (inside[id] && group_of[graph[id].to] == 0) {
                    group_of[graph[id].to] = group_of[first];
                    members.push_back(graph[id].to);
                }
        sizes.push_back(members.size());
    }
    if (sizes.size() < 3 || std::ranges::min(sizes) * 2 <= std::ranges::max(sizes) || sizes[0] < 3) return 0;
    absl::flat_hash_set<std::pair<std::size_t, std::size_t>> joined;
    for (const ChannelId id : graph.channels())
        if (group_of[graph[id].from] != group_of[graph[id].to])
            joined.emplace(group_of[graph[id].from], group_of[graph[id].to]);
    return joined.size() * 4 >= sizes.size() * (sizes.size() - 1) * 3 ? sizes.size() : 0;
}

}  // namespace

std::optional<std::string> describe_dragonfly(const SwitchGraph& graph) {
    if (const std::size_t groups = count_groups(graph, at_switches_with_hosts(graph)))
        return fmt::format("dragonfly+ of {} groups", groups);
    if (const std::size_t groups = count_groups(graph, inside_full_meshes(graph)))
        return fmt::format("dragonfly of {} groups", groups);
    return std::nullopt;
}

}  // namespace weft
