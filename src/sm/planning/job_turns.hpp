// Decides which passes move routes for jobs, and keeps the record of what they moved.
//
// A pass that follows the fabric moves nothing for a job, so no repair waits for one. The placement gets a pass of its
// own, once the routes that stand are installed.
#pragma once

#include "planner/job_planner.hpp"
#include "sm/state/subnet.hpp"
#include "store/job_routes.hpp"

namespace weft::sm {

// What a pass that places jobs takes to the planning thread, and brings back.
struct JobTurn {
    JobRequests requests;
    std::shared_ptr<const MovedEntries> moves;  // as on record; afterwards, as in the plan
    store::MoveEdits edits;
};

class JobTurns : public SubnetAccess {
public:
    explicit JobTurns(Subnet& subnet) : SubnetAccess(subnet) { read_records(); }

    [[nodiscard]] const MovedEntries& recorded_moves() const { return *moves_; }

    // Once in each pass that may plan. Nothing if this pass is not to place jobs.
    std::optional<JobTurn> take_turn(bool follows_the_fabric);
    // After each plan. `turn` is null unless the plan placed jobs.
    void take_plan(const JobPlanner& planner, const Plan& plan, JobTurn* turn);
    // Before a plan's LFTs are written. The next manager can take back only the moves that are on record.
    Task<> await_record();
    // The plan is installed. If jobs still wait, it asks for another pass.
    void end_pass();
    // Moves that were taken back stay on record until every switch has acknowledged that.
    [[nodiscard]] bool has_old_records() const { return !edits_after_install_.empty(); }
    void drop_old_records();

    // After a complete pass: whether all is done for this job that the intent of that pass asks, or for its end.
    [[nodiscard]] bool has_settled(const std::string& id) const;
    // The last placement. It may be null.
    [[nodiscard]] const JobRouting* placed() const { return placed_.get(); }

private:
    [[nodiscard]] bool is_due() const { return has_work_left_ || !wanted_.jobs.shares_with(placed_jobs_); }
    void read_records();
    void write_records(std::vector<store::Edit> edits);
    void give_up(std::string why);
    void follow_intent();

    store::Journal& journal_ = subnet_.storage.journal();
    std::shared_ptr<const MovedEntries> moves_;
    std::vector<store::Edit> edits_after_install_;
    // The journal's numbers: of what is to reach the disk, and of what `moves_` knows. A peer may add records too.
    std::uint64_t last_record_ = 0, known_record_ = 0;

    // The planner knows a job that goes on by its request's address.
    std::map<std::string, std::pair<std::shared_ptr<const Job>, std::shared_ptr<const JobRequest>>> requests_;
    Shared<Jobs> placed_jobs_;
    std::shared_ptr<const JobRouting> placed_;
    bool has_work_left_ = false;
    bool is_overtaken_ = false;  // by a plan that followed the fabric, and may have given up moves
    bool is_installed_ = false;
    unsigned times_put_off_ = 0;
    unsigned turns_lost_ = 0;  // in a row, to plans that changed the routes for another reason
};

Diagnostic refusal_of_moves(std::string_view why);

}  // namespace weft::sm
