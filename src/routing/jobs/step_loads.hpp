// The flows of one job's all-to-all, step by step: in step k, rank i sends to rank i + k. It knows how many of them
// each channel carries in each step, and so what a route would cost.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <span>
#include <stop_token>
#include <vector>

#include "routing/jobs/job_fabric.hpp"
#include "routing/jobs/route_editor.hpp"

namespace weft {

// How far a method may go in spreading one job.
struct SpreadLimits {
    const absl::flat_hash_set<Lid>& kept;  // their routes must not move
    std::size_t blocks = 0;                // see RouteEditor::changed_blocks()
    std::size_t work = 0;                  // see StepLoads::work()
    std::stop_token stop;
};

class StepLoads {
public:
    // Flows to one port that are at one switch, one in each of `count` steps in a row.
    struct Flows {
        SwitchId at;
        std::uint16_t first_step = 0, count = 0;
    };
    struct Receiver {
        JobFabric::End end;
        std::vector<Flows> senders;
        // Of a very large job, only the steps to near ranks are played out.
        bool has_all_senders = true;
    };

    // `others` is the mean load that all else puts on each channel. All must outlive this.
    StepLoads(const JobFabric& fabric, const RouteEditor& editor, const JobPorts& job, const PerChannel<float>& others);

    [[nodiscard]] std::span<const Receiver> receivers() const { return receivers_; }
    // Adds or takes away the flows to one port, along the routes that stand.
    void count(const Receiver& receiver, int change);
    // How many other flows these meet on a channel. A slow channel counts as a crowded one.
    [[nodiscard]] float meetings(ChannelId hop, Flows flows, std::uint32_t megabits) const;
    // How many hops have been counted or priced.
    [[nodiscard]] std::size_t work() const { return work_; }

private:
    void add_rail(std::span<const EndPortId> ports);

    const JobFabric& fabric_;
    const RouteEditor& editor_;
    const PerChannel<float>& others_;
    std::size_t steps_ = 1;
    std::vector<Receiver> receivers_;
    // A row for each channel, with the flows in each step. Unused channels share the first row, which stays empty.
    Indexed<ChannelId, std::size_t> rows_;
    std::vector<std::uint16_t> loads_;
    mutable std::size_t work_ = 0;
};

}  // namespace weft
