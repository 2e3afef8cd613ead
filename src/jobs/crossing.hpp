// Whose traffic the routes send into one link: which hosts', and which jobs'. An LFT knows only destinations, so the
// senders are found by following each destination's routes backwards.
#pragma once

#include <span>
#include <vector>

#include "fabric/job_ports.hpp"
#include "routing/lft.hpp"

namespace weft::jobs {

struct Crossing {
    struct OfJob {
        std::size_t job = 0;      // its index
        std::uint64_t pairs = 0;  // of its ports on one rail, from one to the other
        std::vector<std::pair<EndPortId, EndPortId>> ring_flows;
    };

    // Each sender reaches at least one of the receivers this way.
    std::vector<EndPortId> senders, receivers;
    std::vector<OfJob> jobs;
};

// `exit` is the port that sends into the link, on a switch or on a host.
Crossing find_crossing(const Topology& topology, const Lfts& tables, PortRef exit, std::span<const JobPorts> jobs);

}  // namespace weft::jobs
