// Routes for the running jobs, as a layer over the Planner's. That one never sees a job: its routes, the base, are what
// the fabric has again when the last job ends.
//
// plan() follows the fabric. It keeps the entries that were moved for jobs wherever they still work, and moves none.
// place() moves entries, and is called once a plan is installed, so that no repair waits for a job.
#pragma once

#include "planner/job_placement.hpp"
#include "planner/moved_entries.hpp"
#include "planner/planner.hpp"

namespace weft {

// What only the manager knows.
struct Hindrances {
    std::vector<SwitchId> frozen;  // they take no writes
    std::string objection;         // why no route may move for now, as a clause
};

// For one thread at a time.
class JobPlanner {
public:
    explicit JobPlanner(RoutingOptions options) : base_planner_(std::move(options)) {}

    // For all but its plan().
    Planner& base() { return base_planner_; }
    // Call before the first plan, with what an earlier manager had moved. Without it, those entries pass for the base.
    void recall(MovedEntries entries) { recalled_ = std::move(entries); }

    // As Planner::plan().
    Result<Plan> plan(const Topology& topology, const Lfts& installed, const std::stop_token& stop = {});
    // The same, and if that changes nothing, it takes back the moves of the jobs that have ended, and places those that
    // are new or that a fault has disturbed. Switches that do not hold the last plan's tables get no new moves.
    Result<Plan> place(const Topology& topology, const Lfts& installed, const JobRequests& jobs,
                       const Hindrances& hindrances = {}, const std::stop_token& stop = {});

    // Whether place() has work left even if no job starts or ends.
    [[nodiscard]] bool has_work_left() const;

private:
    std::string refine(Plan& plan, JobPlacement& placement, const Topology& topology, Lfts installed,
                       std::span<const SwitchId> frozen, const std::stop_token& stop);
    void lay_moves_over(Plan& plan, const Topology& topology, const Lfts& installed, const Lfts& bare,
                        const Lfts& former, const Routes& refined);
    void take_refined(std::shared_ptr<const Routes> routes);
    void complete(Plan& plan) const;

    Planner base_planner_;
    IncrementalVerifier verifier_;
    MovedEntries recalled_;
    std::shared_ptr<const Routes> base_;
    std::shared_ptr<const Routes> refined_;  // may outlast its moves, for its turns
    bool has_moves_ = false;
    JobPlacement::Past past_;
};

}  // namespace weft
