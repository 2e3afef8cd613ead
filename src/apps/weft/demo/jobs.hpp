// The demo's part on jobs: it scatters some over the fabric as a busy scheduler would, tells the manager of them, and
// measures their rings on the LFTs before and after.
#pragma once

#include "base/task.hpp"
#include "daemon/daemon.hpp"

namespace weft::cli {

struct DemoJob {
    std::string id;
    std::vector<std::string> hosts;
    double ring_before = 0, ring = 0;
};

// None if the fabric has too few named hosts.
std::vector<DemoJob> scattered_jobs(const Topology& topology);
// On the manager's loop, and with the fabric up. It fills in the shares, and returns whether every start was done.
Task<bool> start_jobs(EventLoop& loop, Manager& manager, std::vector<DemoJob>& jobs);

}  // namespace weft::cli
