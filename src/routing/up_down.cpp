#include "routing/up_down.hpp"

#include <algorithm>
#include <queue>

namespace weft {
namespace {

std::uint32_t weight_of(const HopWeights& weights, ChannelId channel) { return weights.empty() ? 1 : weights[channel]; }

}  // namespace

void Ways::start(SwitchId target) {
    std::ranges::fill(costs_, no_way);
    std::ranges::fill(spans_, Span{});
    costs_[target] = 0;
    nearest_first_.assign(1, target);
}

void Ways::find_shortest(const SwitchGraph& graph, SwitchId target, const HopWeights& weights) {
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

void Ways::follow(const SwitchGraph& graph, SwitchId target, const std::function<SwitchId(SwitchId)>& next) {
    start(target);
    Indexed<SwitchId, SwitchId> parents(graph.switch_slots());
    for (const SwitchId at : graph.switches())
        if (at != target) parents[at] = next(at);
    std::uint32_t used = 0;
    for (std::size_t index = 0; index < nearest_first_.size(); ++index) {
        const SwitchId parent = nearest_first_[index];
        for (const ChannelId down : graph.channels(parent)) {
            const SwitchId child = graph[down].to;
            if (parents[child] != parent || costs_[child] != no_way) continue;
            const std::uint32_t first = used;
            for (const ChannelId up : graph.channels(child))
                if (graph[up].to == parent) channels_[used++] = up;
            costs_[child] = costs_[parent] + 1;
            spans_[child] = {first, used - first};
            nearest_first_.push_back(child);
        }
    }
}

void Ways::narrow(const SwitchGraph& graph, const std::function<ChannelId(std::span<const ChannelId>)>& pick) {
    for (const SwitchId at : nearest_first().subspan(1)) {
        const SwitchId neighbour = graph[pick(choices(at))].to;
        const std::span all = std::span(channels_).subspan(spans_[at].first, spans_[at].count);
        spans_[at].count -= std::ranges::remove_if(all, [&](ChannelId id) { return graph[id].to != neighbour; }).size();
    }
}

UpDown::UpDown(const SwitchGraph& graph, std::vector<SwitchId> order, const HopWeights& weights)
    : graph_(&graph), order_(std::move(order)), upward_(graph.switch_slots()), downward_(graph.switch_slots()) {
    Indexed<SwitchId, bool> higher(graph.switch_slots());
    for (const SwitchId at : order_) {
        for (const ChannelId channel : graph.channels(at)) {
            const SwitchId to = graph[channel].to;
            (higher[to] ? upward_ : downward_)[at].push_back({to, channel, weight_of(weights, channel)});
        }
        higher[at] = true;
    }
}

void UpDown::keep_best(SwitchId from, std::span<const Hop> hops, std::uint32_t& used, Ways& ways) {
    const auto cost_by = [costs = ways.costs_.data()](const Hop& hop) { return costs[hop.to.value()] + hop.weight; };
    std::uint32_t best = Ways::no_way, count = 0;
    for (const Hop& hop : hops) best = std::min(best, cost_by(hop));
    ChannelId* const kept = &ways.channels_[used];
    for (const Hop& hop : hops)
        if (cost_by(hop) == best) kept[count++] = hop.channel;
    if (count == 0) return;
    ways.costs_[from] = best;
    ways.spans_[from] = {used, count};
    ways.nearest_first_.push_back(from);
    used += count;
}

void UpDown::find_ways(SwitchId target, Ways& ways) const {
    ways.start(target);
    std::uint32_t used = 0;
    // Only a switch above one that descends to the target can do so itself.
    Indexed<SwitchId, std::uint8_t> descends(graph_->switch_slots());
    descends[target] = 1;
    for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
        if (descends[*at] == 0) continue;
        if (*at != target) keep_best(*at, downward_[*at], used, ways);
        for (const Hop& hop : upward_[*at]) descends[hop.to] = 1;
    }
    for (const SwitchId at : order_)
        if (descends[at] == 0) keep_best(at, upward_[at], used, ways);
}

SpanningTree UpDown::parents() const {
    SpanningTree tree(graph_->switch_slots(), no_port);
    for (const SwitchId at : order_)
        if (!upward_[at].empty()) tree[at] = (*graph_)[upward_[at].front().channel].port;
    return tree;
}

std::vector<SwitchId> order_from(const SwitchGraph& graph, std::span<const SwitchId> roots) {
    const SwitchGraph::Distances distances = graph.distances(roots);
    std::vector<SwitchId> order(graph.switches().begin(), graph.switches().end());
    std::ranges::stable_sort(order, {}, [&](SwitchId id) { return distances[id]; });
    return order;
}

std::vector<SwitchId> central_switches(const SwitchGraph& graph) {
    constexpr int probes = 4;
    const auto pieces = graph.pieces();
    std::vector<SwitchId> found;
    found.reserve(pieces.size());
    for (const std::vector<SwitchId>& piece : pieces) found.push_back(piece.front());

    // Each round measures from the switch of each piece that is farthest from all the earlier ones.
    SwitchGraph::Distances nearest(graph.switch_slots(), SwitchGraph::unreachable), farthest(graph.switch_slots());
    for (int probe = 0; probe <= probes; ++probe) {
        const SwitchGraph::Distances distances = graph.distances(found);
        for (const SwitchId id : graph.switches()) {
            nearest[id] = std::min(nearest[id], distances[id]);
            farthest[id] = std::max(farthest[id], distances[id]);
        }
        for (std::size_t index = 0; index < pieces.size(); ++index)
            found[index] = *std::ranges::max_element(pieces[index], {}, [&](SwitchId id) { return nearest[id]; });
    }
    for (std::size_t index = 0; index < pieces.size(); ++index)
        found[index] = *std::ranges::max_element(
            pieces[index], {}, [&](SwitchId id) { return std::pair(-farthest[id], graph.channels(id).size()); });
    return found;
}

}  // namespace weft
