// What the planner is told of the running jobs, and what it says of them in a plan.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "fabric/job_ports.hpp"
#include "routing/routes.hpp"

namespace weft {

struct JobRequest {
    std::string id;
    std::vector<std::string> hosts;  // names, in rank order

    bool operator==(const JobRequest&) const = default;
};

// The oldest first: a job's flows give way to those of the jobs before it.
using JobRequests = std::vector<std::shared_ptr<const JobRequest>>;

struct JobRouting {
    // These four have an element for each job.
    JobRequests requests;
    std::vector<JobPorts> ports;
    std::vector<double> rings;         // see measure_rings()
    std::vector<double> rings_before;  // the same, on the routes without jobs

    // The jobs whose rings are placed, but whose all-to-all traffic waits for the next placement.
    std::set<std::shared_ptr<const JobRequest>> unspread;
    // Why no route is moved for a job, as a clause. Empty if routes are moved.
    std::string refusal;
};

}  // namespace weft
