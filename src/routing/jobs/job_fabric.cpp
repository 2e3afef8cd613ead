#include "routing/jobs/job_fabric.hpp"

#include "routing/bits.hpp"

namespace weft {

JobFabric::JobFabric(const SwitchGraph& graph, std::span<const JobPorts* const> jobs, std::span<const SwitchId> frozen)
    : graph_(graph) {
    for (const SwitchId at : frozen) frozen_[at] = true;
    for (const ChannelId id : graph.channels())
        fastest_[graph[id].from] = std::max(fastest_[graph[id].from], graph[id].megabits);

    std::vector<SwitchId> targets;
    for (const JobPorts* job : jobs)
        for (const std::vector<EndPortId>& rail : job->rails)
            for (const EndPortId port : rail)
                if (const SwitchId at = end(port).at; at && distances_[at].empty()) {
                    distances_[at].assign(graph.switch_slots(), SwitchGraph::unreachable);
                    targets.push_back(at);
                }
    constexpr std::size_t at_once = 64;
    for (std::size_t first = 0; first < targets.size(); first += at_once)
        measure_distances(std::span(targets).subspan(first, std::min(at_once, targets.size() - first)));
}

JobFabric::End JobFabric::end(EndPortId id) const {
    const EndPort& port = graph_.topology()[id];
    return {port.attachment.id, port.lid, graph_.topology()[port.at].link.rate.megabits()};
}

// One breadth-first search for up to 64 targets, with a bit for each.
void JobFabric::measure_distances(std::span<const SwitchId> targets) {
    PerSwitch<std::uint64_t> reached(graph_), edge(graph_), next(graph_);
    for (std::size_t bit = 0; bit < targets.size(); ++bit) edge[targets[bit]] = std::uint64_t{1} << bit;
    bool has_grown = true;
    for (std::uint16_t hops = 0; std::exchange(has_grown, false); ++hops) {
        for (const SwitchId at : graph_.switches()) {
            const std::uint64_t arrived = std::exchange(edge[at], 0) & ~reached[at];
            if (arrived == 0) continue;
            has_grown = true;
            reached[at] |= arrived;
            for_each_bit(arrived, [&](std::size_t bit) { distances_[targets[bit]][at] = hops; });
            for (const ChannelId id : graph_.channels(at)) next[graph_[id].to] |= arrived;
        }
        std::swap(edge, next);
    }
}

}  // namespace weft
