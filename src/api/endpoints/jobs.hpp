// What the endpoints for jobs share: reading a list of hosts, the fields of a job, and where the running ones are.
#pragma once

#include "api/endpoints/json.hpp"
#include "fabric/job_ports.hpp"

namespace weft::api {

// The names in rank order. Refused if there are none, or more than a job may have.
std::vector<std::string> job_hosts_in(std::string_view list);

// The fields that the list of jobs and a job's own view have in common.
Json job_json(const std::string& id, const Job& job, const Config& config);
Json ring_json(const JobPorts& ports, double share);
// Null if routes are moved for them.
Json why_jobs_are_not_routed(const ManagerStatus& status);

// The running jobs on a view's fabric, in the order of their IDs.
struct RunningJobs {
    explicit RunningJobs(const View& view);

    Hosts hosts;
    std::vector<std::string> ids;
    std::vector<JobPorts> ports;
};

}  // namespace weft::api
