// Spreads jobs' all-to-all traffic. Within a job it is known which flows run together. Of the other jobs, and of the
// hosts that no job has, only a mean load on each link is known.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>
#include <stop_token>

#include "routing/jobs/job_fabric.hpp"
#include "routing/jobs/route_editor.hpp"

namespace weft {

class AllToAll {
public:
    // `unannounced` holds the hosts that no job has. All must outlive this.
    AllToAll(const JobFabric& fabric, RouteEditor& editor, std::span<const JobPorts> jobs, const JobPorts& unannounced);

    // For one of `jobs`, whose ring must be placed afterwards. A host that is in another job too keeps its routes.
    void spread(const JobPorts& job, const std::stop_token& stop);
    // Whether further jobs should wait for another placement. That bounds the time for which a job's start, or a
    // repair, has to wait.
    [[nodiscard]] bool has_done_enough() const;

private:
    void add_mean_load(const JobPorts& job, float weight);

    const JobFabric& fabric_;
    RouteEditor& editor_;
    std::size_t sampled_steps_ = 0;
    PerChannel<float> mean_loads_{editor_.graph()};
    absl::flat_hash_set<Lid> shared_lids_;
    std::size_t blocks_before_ = editor_.changed_blocks();
    std::size_t work_ = 0;
};

}  // namespace weft
