#include "routing/jobs/step_loads.hpp"

#include <numeric>

namespace weft {
namespace {

constexpr std::size_t most_played_flows = 250'000;

}  // namespace

StepLoads::StepLoads(const JobFabric& fabric, const RouteEditor& editor, const JobPorts& job,
                     const PerChannel<float>& others)
    : fabric_(fabric), editor_(editor), others_(others), rows_(editor.graph().channel_count(), 0) {
    for (const std::vector<EndPortId>& rail : job.rails) steps_ = std::max(steps_, rail.size());
    steps_ = std::min(steps_ - 1, std::max<std::size_t>(most_played_flows / job.port_count(), 2));
    loads_.resize(steps_);
    for (const std::vector<EndPortId>& rail : job.rails) add_rail(rail);
    for (const Receiver& receiver : receivers_) count(receiver, 1);
}

void StepLoads::add_rail(std::span<const EndPortId> ports) {
    std::vector<JobFabric::End> ends;
    for (const EndPortId port : ports) ends.push_back(fabric_.end(port));
    const std::size_t size = ends.size();
    for (std::size_t rank = 0; rank < size; ++rank) {
        if (!ends[rank].at) continue;
        const std::size_t steps = std::min(steps_, size - 1);
        Receiver receiver{.end = ends[rank], .has_all_senders = steps == size - 1};
        const SwitchGraph::Distances& distances = fabric_.distances_to(receiver.end.at);
        std::vector<Flows>& senders = receiver.senders;
        for (std::size_t step = 0; step < steps; ++step) {
            // The first half of the steps goes forward, and the second ends at the step back to the rank before.
            const std::size_t shift = step < steps / 2 ? step + 1 : size - (steps - step);
            const SwitchId at = ends[(rank + size - shift) % size].at;
            if (!at || at == receiver.end.at || distances[at] == SwitchGraph::unreachable) continue;
            if (senders.empty() || senders.back().at != at ||
                std::size_t{senders.back().first_step} + senders.back().count != step)
                senders.push_back({at, static_cast<std::uint16_t>(step)});
            ++senders.back().count;
        }
        if (!senders.empty()) receivers_.push_back(std::move(receiver));
    }
}

void StepLoads::count(const Receiver& receiver, int change) {
    for (const Flows flows : receiver.senders)
        editor_.for_each_hop(flows.at, receiver.end.lid, [&](ChannelId hop) {
            ++work_;
            if (rows_[hop] == 0) {
                rows_[hop] = loads_.size();
                loads_.resize(loads_.size() + steps_);
            }
            for (std::uint16_t& load : std::span(loads_).subspan(rows_[hop] + flows.first_step, flows.count))
                load += change;
        });
}

float StepLoads::meetings(ChannelId hop, Flows flows, std::uint32_t megabits) const {
    ++work_;
    const auto own = std::span(loads_).subspan(rows_[hop] + flows.first_step, flows.count);
    const auto count = static_cast<float>(flows.count);
    const float load = static_cast<float>(std::accumulate(own.begin(), own.end(), 0U)) + (count * (1 + others_[hop]));
    return (fabric_.slowness(hop, megabits) * load) - count;
}

}  // namespace weft
