// Gets the routes that a pass is to install. It runs the planner on its own thread, and deals with a refusal so that
// repairs go on: the next pass then asks for less.
//
// A long plan gives way to a fault. It is cancelled, one pass repairs the routes that stand, and the next plans again.
#pragma once

#include <memory>
#include <optional>

#include "base/offload.hpp"
#include "intent/change.hpp"
#include "sm/planning/hold_outs.hpp"
#include "sm/planning/job_turns.hpp"

namespace weft::sm {

class RoutePlanning : public SubnetAccess {
public:
    // It is the one writer of `routes`, which is Wanted::routes.
    RoutePlanning(Subnet& subnet, TopologyEditor& editor, Offload& thread, std::shared_ptr<const Routes>& routes,
                  bool afresh)
        : SubnetAccess(subnet),
          hold_outs(subnet, editor),
          jobs(subnet),
          thread_(thread),
          routes_(routes),
          wants_afresh_(afresh) {}

    // Plans if the fabric has changed or jobs wait, and gives the safe way to the new routes. False if there are none
    // to install.
    Task<bool> plan(Transition& transition);
    // After a failed plan: whether the next may succeed, since it asks for less.
    bool take_wish_to_retry() { return std::exchange(wants_retry_, false); }
    // At the end of a pass. True if that was a repair for which a plan was cancelled: another pass is then due.
    bool resume_cancelled_plan();
    // The next plan routes the fabric afresh, where it would otherwise repair the routes that stand.
    void reroute();
    void take_change(const IntentChange& change, bool vls_changed);
    // Only between two plans, while the planning thread is idle.
    Planner& planner() { return planner_->base(); }

    // Its transition is empty.
    [[nodiscard]] const std::optional<Plan>& latest_plan() const { return latest_plan_; }
    // What the plans since the last call have done to the routes.
    PlanKind take_plan_kind() { return std::exchange(plan_kind_, PlanKind::unchanged); }
    // Set while the fabric as it is cannot be routed at all.
    [[nodiscard]] const std::optional<Diagnostic>& refused_plan() const { return refused_plan_; }
    // Why the last attempt to route afresh failed. The routes from before it stand, and are repaired as usual.
    [[nodiscard]] const std::optional<Diagnostic>& refused_rerouting() const { return refused_rerouting_; }
    // Whether the routing options of Wanted::config have yet to give a routing.
    [[nodiscard]] bool has_untried_options() const { return has_untried_options_; }

    HoldOuts hold_outs;
    JobTurns jobs;

private:
    void take_cancellation(bool was_afresh);
    void take_refusal(const Diagnostic& refusal, bool was_afresh);

    Offload& thread_;
    std::shared_ptr<const Routes>& routes_;
    std::shared_ptr<JobPlanner> planner_ = std::make_shared<JobPlanner>(wanted_.config->routing);
    bool wants_afresh_;
    bool wants_retry_ = false;
    bool has_untried_options_ = false;
    bool repairs_first_ = false;
    unsigned cancellations_ = 0;  // of the plan that is due
    std::optional<Plan> latest_plan_;
    PlanKind plan_kind_ = PlanKind::unchanged;
    std::optional<Diagnostic> refused_rerouting_, refused_plan_;
};

}  // namespace weft::sm
