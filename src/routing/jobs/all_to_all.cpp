#include "routing/jobs/all_to_all.hpp"

#include "routing/jobs/hop_moves.hpp"
#include "routing/jobs/route_trades.hpp"

namespace weft {
namespace {

// The mean loads are taken from as many steps as make this number of flows.
constexpr std::size_t flows_for_mean_loads = 200'000, fewest_sampled_steps = 8;
// Some of them are idle, and some serve storage or run what no scheduler tells of.
constexpr float load_of_unannounced_hosts = 0.5F;
// For one job. The work is in hops that are counted or priced, and holds for each of the two methods.
constexpr std::size_t most_blocks_of_a_spread = 6'000, most_work_of_a_spread = 6'000'000;

}  // namespace

AllToAll::AllToAll(const JobFabric& fabric, RouteEditor& editor, std::span<const JobPorts> jobs,
                   const JobPorts& unannounced)
    : fabric_(fabric), editor_(editor) {
    std::size_t ports = 1 + unannounced.port_count();
    for (const JobPorts& job : jobs) ports += job.port_count();
    sampled_steps_ = std::max(flows_for_mean_loads / ports, fewest_sampled_steps);
    add_mean_load(unannounced, load_of_unannounced_hosts);
    absl::flat_hash_set<EndPortId> seen;
    for (const JobPorts& job : jobs) {
        add_mean_load(job, 1);
        for_each_flow(job, 1, [&](EndPortId /*source*/, EndPortId port) {
            if (!seen.insert(port).second) shared_lids_.insert(fabric.end(port).lid);
        });
    }
}

void AllToAll::add_mean_load(const JobPorts& job, float weight) {
    const Topology& topology = editor_.graph().topology();
    for (const std::vector<EndPortId>& rail : job.rails) {
        if (rail.size() < 2) continue;
        const std::size_t steps = rail.size() - 1, samples = std::min(steps, sampled_steps_);
        const float share = weight / static_cast<float>(samples);
        for (std::size_t sample = 0; sample < samples; ++sample) {
            const std::size_t shift = 1 + ((((2 * sample) + 1) * steps) / (2 * samples));
            for (std::size_t rank = 0; rank < rail.size(); ++rank)
                if (const SwitchId from = topology[rail[rank]].attachment.id)
                    editor_.for_each_hop(from, topology[rail[(rank + shift) % rail.size()]].lid,
                                         [&](ChannelId hop) { mean_loads_[hop] += share; });
        }
    }
}

void AllToAll::spread(const JobPorts& job, const std::stop_token& stop) {
    if (job.port_count() < 2) return;
    add_mean_load(job, -1);
    StepLoads loads(fabric_, editor_, job, mean_loads_);
    const SpreadLimits limits{shared_lids_, editor_.changed_blocks() + most_blocks_of_a_spread, most_work_of_a_spread,
                              stop};
    trade_routes(fabric_, editor_, loads, limits);
    move_hops(fabric_, editor_, loads, limits);
    add_mean_load(job, 1);
    // To set up even a small job takes time in proportion to the fabric.
    work_ += loads.work() + (editor_.graph().channel_count() / 4);
}

bool AllToAll::has_done_enough() const {
    return work_ > most_work_of_a_spread / 2 ||
           editor_.changed_blocks() > blocks_before_ + (most_blocks_of_a_spread / 2);
}

}  // namespace weft
