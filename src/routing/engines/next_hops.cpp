#include "routing/engines/next_hops.hpp"

#include <algorithm>
#include <queue>

namespace weft {

void NextHops::start(SwitchId target) {
    std::ranges::fill(costs_, unreachable);
    std::ranges::fill(spans_, Span{});
    costs_[target] = 0;
    nearest_first_.assign(1, target);
}

void NextHops::find_shortest(const SwitchGraph& graph, SwitchId target, const HopWeights& weights) {
    start(target);
    using Reached = std::pair<std::uint32_t, SwitchId>;
    std::priority_queue<Reached, std::vector<Reached>, std::greater<>> open;
    std::uint32_t used = 0;
    for (open.emplace(0, target); !open.empty();) {
        const auto [cost, at] = open.top();
        open.pop();
        if (cost != costs_[at]) continue;
        const std::uint32_t first = used;
        for (const ChannelId id : graph.channels(at)) {
            const Channel& channel = graph[id];
            if (costs_[channel.to] + weight_of(weights, id) == cost) channels_[used++] = id;
            const std::uint32_t through_here = cost + weight_of(weights, channel.reverse);
            if (through_here < costs_[channel.to]) open.emplace(costs_[channel.to] = through_here, channel.to);
        }
        spans_[at] = {first, used - first};
        if (at != target) nearest_first_.push_back(at);
    }
}

void NextHops::follow(const SwitchGraph& graph, SwitchId target, const std::function<SwitchId(SwitchId)>& next) {
    start(target);
    Indexed<SwitchId, SwitchId> parents(graph.switch_slots());
    for (const SwitchId at : graph.switches())
        if (at != target) parents[at] = next(at);
    std::uint32_t used = 0;
    for (std::size_t index = 0; index < nearest_first_.size(); ++index) {
        const SwitchId parent = nearest_first_[index];
        for (const ChannelId down : graph.channels(parent)) {
            const SwitchId child = graph[down].to;
            if (parents[child] != parent || costs_[child] != unreachable) continue;
            const std::uint32_t first = used;
            for (const ChannelId up : graph.channels(child))
                if (graph[up].to == parent) channels_[used++] = up;
            costs_[child] = costs_[parent] + 1;
            spans_[child] = {first, used - first};
            nearest_first_.push_back(child);
        }
    }
}

void NextHops::narrow(const SwitchGraph& graph, const std::function<ChannelId(std::span<const ChannelId>)>& pick) {
    for (const SwitchId at : nearest_first().subspan(1)) {
        const SwitchId neighbour = graph[pick(choices(at))].to;
        const std::span all = std::span(channels_).subspan(spans_[at].first, spans_[at].count);
        spans_[at].count -= std::ranges::remove_if(all, [&](ChannelId id) { return graph[id].to != neighbour; }).size();
    }
}

}  // namespace weft
