// One call of the planner, with a copy of all that it reads, so that it can run on another thread.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "sm/planning/job_turns.hpp"
#include "sm/planning/unseen_routes.hpp"
#include "sm/state/subnet.hpp"

namespace weft::sm {

struct PlanningJob {
    // On the manager's thread.
    PlanningJob(const Subnet& subnet, std::shared_ptr<JobPlanner> shared_planner, bool afresh);
    // On any thread.
    void run();

    std::shared_ptr<JobPlanner> planner;
    std::optional<RoutingOptions> new_options;
    Topology topology;
    Lfts installed;                // the acknowledged LFTs
    std::vector<SwitchId> frozen;  // faulty switches: they forward, but take no writes
    std::vector<SwitchId> unread;  // those of them that forward by an LFT that was never seen
    UnseenRoutes unseen;
    bool only_repairs = false;
    std::optional<JobTurn> job_turn;  // reset if the plan had other things to do
    std::stop_token stop;

    std::optional<Result<Plan>> plan;  // nothing if it was cancelled
    bool frozen_tables_loop = false;

private:
    void place_jobs(JobTurn& turn);
    void keep_unseen_routes();
    void allow_for_frozen_switches();
};

}  // namespace weft::sm
