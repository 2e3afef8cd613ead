#include "routing/engines/up_down.hpp"

#include <algorithm>

namespace weft {

UpDown::UpDown(const SwitchGraph& graph, std::vector<SwitchId> order, const HopWeights& weights)
    : graph_(&graph), order_(std::move(order)), upward_(graph.switch_slots()), downward_(graph.switch_slots()) {
    Indexed<SwitchId, bool> higher(graph.switch_slots());
    for (const SwitchId at : order_) {
        for (const ChannelId channel : graph.channels(at)) {
            const SwitchId to = graph[channel].to;
            (higher[to] ? upward_ : downward_)[at].push_back(
                {to, channel, graph[channel].port, weight_of(weights, channel)});
        }
        higher[at] = true;
    }
}

void UpDown::keep_best(SwitchId from, std::span<const Hop> hops, std::uint32_t& used, NextHops& next_hops) {
    const auto cost_by = [costs = next_hops.costs_.data()](const Hop& hop) {
        return costs[hop.to.value()] + hop.weight;
    };
    std::uint32_t best = NextHops::unreachable, count = 0;
    for (const Hop& hop : hops) best = std::min(best, cost_by(hop));
    ChannelId* const kept = &next_hops.channels_[used];
    for (const Hop& hop : hops)
        if (cost_by(hop) == best) kept[count++] = hop.channel;
    if (count == 0) return;
    next_hops.costs_[from] = best;
    next_hops.spans_[from] = {used, count};
    next_hops.nearest_first_.push_back(from);
    used += count;
}

void UpDown::find_next_hops(SwitchId target, NextHops& next_hops) const {
    next_hops.start(target);
    std::uint32_t used = 0;
    // Only a switch above one that descends to the target can do so itself.
    Indexed<SwitchId, std::uint8_t> descends(graph_->switch_slots());
    descends[target] = 1;
    for (auto at = order_.rbegin(); at != order_.rend(); ++at) {
        if (descends[*at] == 0) continue;
        if (*at != target) keep_best(*at, downward_[*at], used, next_hops);
        for (const Hop& hop : upward_[*at]) descends[hop.to] = 1;
    }
    for (const SwitchId at : order_)
        if (descends[at] == 0) keep_best(at, upward_[at], used, next_hops);
}

SpanningTree UpDown::parents() const {
    SpanningTree tree(graph_->switch_slots(), no_port);
    for (const SwitchId at : order_)
        if (!upward_[at].empty()) tree[at] = upward_[at].front().port;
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

    // An estimate that saves measuring from every switch. Each round measures from the switch that is farthest from all
    // earlier probes. The centre is the switch whose farthest probe is nearest.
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
