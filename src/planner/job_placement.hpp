// One round of moving routes for jobs: it takes back the moves of those that have ended, and places those that are new
// or that a fault has disturbed. It changes nothing outside itself, so it may be cancelled.
#pragma once

#include <optional>
#include <stop_token>

#include "planner/job_routing.hpp"
#include "routing/jobs/rings.hpp"

namespace weft {

class JobPlacement {
public:
    // The last round, and what has happened to the fabric since.
    struct Past {
        std::shared_ptr<const JobRouting> jobs;  // null if this manager has made none
        bool rings_are_disturbed = false;
        bool spreads_are_disturbed = false;
    };
    // As RouteEditor takes them.
    struct Tables {
        const Routes& base;
        const Routes& standing;
        const Lfts& installed;
        std::span<const SwitchId> frozen;
    };
    using Request = std::shared_ptr<const JobRequest>;

    // All must outlive this.
    JobPlacement(const Topology& topology, const JobRequests& requests, const Past& past);

    // Nothing if no entry has to move.
    std::optional<Routes> run(const Tables& tables, const std::stop_token& stop);

    [[nodiscard]] const std::vector<JobPorts>& ports() const { return ports_; }
    [[nodiscard]] const std::set<Request>& unspread() const { return unspread_; }

private:
    Indexed<Lid, bool> sort_jobs(const Tables& tables);
    void spread(const JobFabric& fabric, RouteEditor& editor, const std::stop_token& stop);
    [[nodiscard]] std::vector<Lid> lids_of(const JobRequest& request) const;
    [[nodiscard]] JobPorts hosts_of_no_job() const;

    const Topology& topology_;
    const JobRequests& requests_;
    const Past& past_;
    Hosts hosts_{topology_};
    std::vector<JobPorts> ports_;  // these two have an element for each job
    std::vector<RingJob> rings_;
    std::set<Request> unspread_;
};

}  // namespace weft
