#include "sm/planning/route_planning.hpp"

#include "routing/engines.hpp"
#include "routing/engines/option_checks.hpp"
#include "sm/planning/fault_watch.hpp"
#include "sm/planning/planning_job.hpp"

namespace weft::sm {
namespace {

// After so many, a plan runs to its end, so that a stream of faults cannot put it off for ever.
constexpr unsigned most_cancellations = 3;

}  // namespace

Task<bool> RoutePlanning::plan(Transition& transition) {
    std::optional<JobTurn> job_turn = jobs.take_turn(fabric_.needs_plan);
    if (!std::exchange(fabric_.needs_plan, false) && !job_turn) co_return true;
    // If the engine has to run anyway, it may as well make the plan that was put off.
    const bool can_repair = planner().can_repair(fabric_.topology);
    const bool follows_a_fault = repairs_first_;
    repairs_first_ &= can_repair;
    if (!latest_plan_) planner_->recall(jobs.recorded_moves());
    const bool afresh = !repairs_first_ && std::exchange(wants_afresh_, false);
    const auto job = std::make_shared<PlanningJob>(subnet_, planner_, afresh);
    FaultWatch watch(subnet_);
    // A first plan, or one for many new LIDs, goes on after a fault: to finish and then repair it is quicker than to
    // begin again. But a plan that cannot be repaired is useless then.
    const bool gives_way = can_repair || (routes_ && !find_engine(routes_->engine)->repairable);
    if (gives_way && !follows_a_fault && cancellations_ < most_cancellations) watch.start();
    job->stop = watch.token();
    job->only_repairs = repairs_first_;
    if (!repairs_first_) job->job_turn = std::move(job_turn);
    const Task<> planning = thread_.run([job] { job->run(); });
    co_await planning;

    if (!job->plan) {
        take_cancellation(afresh);
        co_return false;
    }
    if (!repairs_first_) cancellations_ = 0;
    Result<Plan>& plan = *job->plan;
    if (!plan) {
        take_refusal(plan.error(), afresh);
        co_return false;
    }
    refused_plan_.reset();
    if (afresh) refused_rerouting_.reset();
    has_untried_options_ &= !afresh;
    hold_outs.confirm();
    if (plan->kind != PlanKind::unchanged) plan_kind_ = plan->kind;
    for (const Diagnostic& warning : plan->warnings) reporter_.report(warning);
    jobs.take_plan(*planner_, *plan, job->job_turn ? &*job->job_turn : nullptr);
    if (job->frozen_tables_loop) {
        for (const SwitchId id : job->frozen)
            if (fabric_.topology[id].node != fabric_.own.node) agenda_.abandon(id);
        fabric_.needs_plan = true;
        co_return false;
    }
    transition = std::exchange(plan->transition, {});
    routes_ = plan->routes;
    latest_plan_ = std::move(*plan);
    co_await jobs.await_record();
    co_return true;
}

void RoutePlanning::take_cancellation(bool was_afresh) {
    reporter_.log.info("A cable has failed while routes were being planned, so that plan is given up.");
    ++cancellations_;
    wants_afresh_ |= was_afresh;
    fabric_.needs_plan = repairs_first_ = wants_retry_ = true;
}

bool RoutePlanning::resume_cancelled_plan() {
    if (!std::exchange(repairs_first_, false)) return false;
    fabric_.needs_plan = true;
    agenda_.alarm.ring();
    return true;
}

// A refusal must not stop repairs, so the next pass asks for less: the routes that stand, or fewer drains.
void RoutePlanning::take_refusal(const Diagnostic& refusal, bool was_afresh) {
    fabric_.needs_plan = true;
    // The plan that was put off may succeed where the repair has not.
    wants_retry_ = resume_cancelled_plan();
    if (wants_retry_) return;
    if (was_afresh && wanted_.routes) {
        refused_rerouting_ = refusal;
        reporter_.report(refusal);
        wants_retry_ = true;
        return;
    }
    wants_retry_ = hold_outs.hold_out_less();
    if (wants_retry_) return;
    refused_plan_ = refusal;
    reporter_.warn({}, refusal);
}

void RoutePlanning::reroute() {
    wants_afresh_ = true;
    fabric_.needs_plan = true;
    agenda_.alarm.ring();
}

void RoutePlanning::take_change(const IntentChange& change, bool vls_changed) {
    if (change.only_tenants) return;
    const RoutingOptions& options = wanted_.config->routing;
    bool needs_new_routes = change.routing;
    if (!change.routing && routes_) {
        // The planner will not see these options, so it cannot say which of them have no effect.
        const Engine& engine = *find_engine(routes_->engine);
        for (const Diagnostic& warning : check_options(engine, fabric_.topology, options))
            reporter_.log.report(warning);
        needs_new_routes = vls_changed && options.qos && engine.reads.contains(EngineOption::qos);
    }
    if (!needs_new_routes) return;
    has_untried_options_ = true;
    reroute();
}

}  // namespace weft::sm
