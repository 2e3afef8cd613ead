// Estimates what jobs get of their hosts' link rate when all run at once. It counts flows on links and simulates no
// packets: flows share a link equally, and a flow gets its poorest share on the way, or nothing if it is lost.
#pragma once

#include <span>
#include <vector>

#include "fabric/job_ports.hpp"
#include "routing/lft.hpp"

namespace weft {

// For each job, the share of its slowest flow when on each rail each host sends to the next, as a ring all-reduce
// does. A job without flows gets 1.
std::vector<double> measure_rings(const Topology& topology, const Lfts& tables, std::span<const JobPorts> jobs);

// For each job, the mean share of its flows when each job shifts by a random step, as an all-to-all does. The result
// repeats exactly.
std::vector<double> measure_shifts(const Topology& topology, const Lfts& tables, std::span<const JobPorts> jobs,
                                   std::size_t rounds = 200);

// The mean of the jobs' shares, each weighted by its ports.
double mean_by_ports(std::span<const double> shares, std::span<const JobPorts> jobs);

}  // namespace weft
