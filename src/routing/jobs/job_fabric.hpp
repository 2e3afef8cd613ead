// What the placement of jobs' flows needs to know of the fabric: which hops bring a packet nearer, what a flow costs on
// a link, and which switches must be left alone.
#pragma once

#include <algorithm>
#include <span>

#include "fabric/job_ports.hpp"
#include "routing/switch_graph.hpp"

namespace weft {

class JobFabric {
public:
    // An end port, as a flow sees it.
    struct End {
        SwitchId at;  // none if it is cabled to another host
        Lid lid;
        std::uint32_t megabits = 0;
    };

    // It knows the distances to the ports of these jobs. The entries of `frozen` switches do not move.
    JobFabric(const SwitchGraph& graph, std::span<const JobPorts* const> jobs, std::span<const SwitchId> frozen);

    [[nodiscard]] End end(EndPortId id) const;
    [[nodiscard]] const SwitchGraph::Distances& distances_to(SwitchId target) const { return distances_[target]; }
    [[nodiscard]] bool is_frozen(SwitchId at) const { return frozen_[at]; }

    // How many times too slow a channel is for a flow of that rate; at least 1. It is 1 also where its switch has
    // nothing faster, since no choice of route can help that.
    [[nodiscard]] float slowness(ChannelId id, std::uint32_t megabits) const {
        const Channel& channel = graph_[id];
        if (channel.megabits >= megabits || channel.megabits == 0) return 1;
        return static_cast<float>(std::min(megabits, fastest_[channel.from])) / static_cast<float>(channel.megabits);
    }

private:
    void measure_distances(std::span<const SwitchId> targets);

    const SwitchGraph& graph_;
    PerSwitch<SwitchGraph::Distances> distances_{graph_};
    PerSwitch<std::uint32_t> fastest_{graph_};
    PerSwitch<bool> frozen_{graph_};
};

}  // namespace weft
