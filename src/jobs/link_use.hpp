// Which links the routes between a job's hosts use. A link is one direction of a cable, and goes by the switch port
// that sends into it. As in the placement of jobs, a host talks to the others on each rail, and not across rails.
#pragma once

#include <vector>

#include "fabric/job_ports.hpp"
#include "routing/lft.hpp"

namespace weft::jobs {

// It is made once, in a time that grows with the fabric, and then serves any number of jobs. The topology and the
// tables must outlive it.
class LinkUse {
public:
    struct Links {
        std::vector<SwitchPort> exits;  // each once
        bool is_sampled = false;
    };

    LinkUse(const Topology& topology, const Lfts& tables);

    // Follows the routes to each port of the job from the switches of the others. Where those are more than
    // `most_sources`, it takes that many at random and the ring's flow, so the work grows only as the job does.
    Links of_all_pairs(const JobPorts& job, std::size_t most_sources);
    // Each link once for each flow of the ring that takes it.
    [[nodiscard]] std::vector<SwitchPort> of_ring(const JobPorts& job) const;

private:
    // Calls `visit` with each exit on the way, for as long as that returns true.
    void follow(SwitchId from, Lid lid, const auto& visit) const;
    [[nodiscard]] std::vector<SwitchId> switches_of(const std::vector<EndPortId>& rail) const;

    const Topology& topology_;
    const Lfts& tables_;
    // These hold the number of the job or the destination that last came by, so nothing is cleared in between.
    Indexed<SwitchId, Indexed<PortNum, std::uint64_t>> link_marks_;
    Indexed<SwitchId, std::uint64_t> switch_marks_;
    std::uint64_t job_mark_ = 0, destination_mark_ = 0;
};

}  // namespace weft::jobs
