#include "planner/job_planner.hpp"

#include <algorithm>

#include "planner/job_placement.hpp"
#include "routing/engines.hpp"
#include "routing/jobs/carry_over.hpp"
#include "verify/job_traffic.hpp"

namespace weft {
namespace {

Diagnostic moves_failed(const Verdict& verdict) {
    return {"W8559", "Routes for jobs failed the verifier, and are not used: " + verdict.faults.front().cause,
            "The fabric is safe. Please report this, with the output of ibnetdiscover and of `weft jobs`."};
}

// Empty if entries may be moved.
std::string objection_to_moves(const Plan& plan) {
    if (prescribes_tables(*find_engine(plan.routes->engine)))
        return fmt::format("the engine {} prescribes every route", plan.routes->engine);
    if (plan.routes->vls->count > 1 || !plan.routes->vls->map_choices.empty())
        return "the routing uses several VLs, and a path's SL suits only the route that it has";
    return plan.verdict.passed() ? "" : "the routing holds a credit loop, so no move can be shown to be harmless";
}

// Null if they hold a cycle.
std::shared_ptr<const FabricTurns> learn_turns_of(const Topology& topology, const Routes& routes) {
    const auto turns = std::make_shared<FabricTurns>(topology);
    return turns->load(routes.tables, routes.backbones) ? turns : nullptr;
}

// Takes the moves back first, and then goes the base plan's own way, which starts from `bare`. Nothing if that is not
// safe, as in the middle of another transition.
std::optional<Transition> transition_by_way_of(const Topology& topology, const Lfts& installed, const Lfts& bare,
                                               const Plan& plan, const Routes& refined) {
    // Multicast changes over at once, unless entries are blanked.
    Routes between{.tables = bare, .backbones = (blanks(plan.transition) ? refined : *plan.routes).backbones};
    between.tables.resize(topology.switches().size());
    between.turns = learn_turns_of(topology, between);
    if (!between.turns) return std::nullopt;
    Transition waves = plan_transition(topology, installed, between);
    waves.push_back(last_wave(topology, installed, waves, between.tables));
    waves.back().then_wait = plan.kind != PlanKind::repaired;
    waves.insert(waves.end(), plan.transition.begin(), plan.transition.end());
    return waves;
}

std::pair<bool, std::size_t> harm_of(const Transition& transition) {
    return {blanks(transition), count_waits(transition)};
}

}  // namespace

Result<Plan> JobPlanner::plan(const Topology& topology, const Lfts& installed, const std::stop_token& stop) {
    const bool is_recalling = !base_ && !recalled_.empty();
    const Lfts bare = is_recalling ? with_moves_undone(topology, installed, recalled_)
                      : has_moves_ ? without_moves(installed, base_->tables, refined_->tables)
                                   : installed;
    Result<Plan> plan = base_planner_.plan(topology, bare, stop);
    if (!plan) return plan;

    const std::shared_ptr<const Routes> former = std::exchange(base_, plan->routes), refined = refined_;
    if (is_recalling) {
        const Routes found{.tables = installed, .backbones = base_->backbones};
        lay_moves_over(*plan, topology, installed, bare, bare, found);
    } else if (has_moves_) {
        lay_moves_over(*plan, topology, installed, bare, former->tables, *refined);
    } else if (former != base_) {
        refined_ = nullptr;
    }
    recalled_.clear();

    if (past_.jobs && !past_.jobs->requests.empty() && former != base_) {
        past_.rings_are_disturbed = true;
        past_.spreads_are_disturbed |= plan->kind != PlanKind::repaired || (refined && !refined_);
    }
    complete(*plan);
    return plan;
}

// Makes a plan of the base planner's, which leads from `bare`, into one that leads from `installed` and keeps the moves
// that `refined` has over `former`. It gives them up where they would make the transition slower, or lose packets.
void JobPlanner::lay_moves_over(Plan& plan, const Topology& topology, const Lfts& installed, const Lfts& bare,
                                const Lfts& former, const Routes& refined) {
    if (&former != &base_->tables) {
        std::optional<Routes> carried;
        if (plan.kind != PlanKind::fresh && objection_to_moves(plan).empty())
            carried = carry_over(base_planner_.routed_topology(), former, refined, *base_);
        if (const Verdict verdict = carried ? verifier_.check(topology, *carried) : Verdict{}; !verdict.passed()) {
            plan.warnings.push_back(moves_failed(verdict));
            carried.reset();
        }
        take_refined(carried ? std::make_shared<const Routes>(*std::move(carried)) : nullptr);
    }

    Transition direct = plan_transition(topology, installed, refined_ ? *refined_ : *base_);
    if (harm_of(direct) > harm_of(plan.transition))
        if (auto indirect = transition_by_way_of(topology, installed, bare, plan, refined);
            indirect && harm_of(*indirect) < harm_of(direct)) {
            take_refined(nullptr);
            direct = *std::move(indirect);
        }
    plan.transition = std::move(direct);
    plan.routes = has_moves_ ? refined_ : base_;
}

Result<Plan> JobPlanner::place(const Topology& topology, const Lfts& installed, const JobRequests& jobs,
                               const Hindrances& hindrances, const std::stop_token& stop) {
    Result<Plan> result = plan(topology, installed, stop);
    if (!result || result->kind != PlanKind::unchanged) return result;

    // A move onto a cable that the base avoids would outlast that cable: its loss is no change to the base.
    JobPlacement placement(base_planner_.routed_topology(), jobs, past_);
    std::string refusal = objection_to_moves(*result);
    if (refusal.empty()) refusal = hindrances.objection;
    if (refusal.empty()) refusal = refine(*result, placement, topology, installed, hindrances.frozen, stop);

    JobRouting routing{jobs, placement.ports()};
    routing.rings = measure_rings(topology, result->routes->tables, routing.ports);
    routing.rings_before = measure_rings(topology, base_->tables, routing.ports);
    if (refusal.empty()) routing.unspread = placement.unspread();
    routing.refusal = std::move(refusal);
    past_ = {std::make_shared<const JobRouting>(std::move(routing))};
    complete(*result);
    return result;
}

// Returns why it could not, if so.
std::string JobPlanner::refine(Plan& plan, JobPlacement& placement, const Topology& topology, Lfts installed,
                               std::span<const SwitchId> frozen, const std::stop_token& stop) {
    if (!has_moves_ && placement.ports().empty()) return "";
    installed.resize(topology.switches().size());
    Routes standing = refined_ ? *refined_ : *base_;
    if (!standing.turns) standing.turns = learn_turns_of(base_planner_.routed_topology(), standing);
    if (!standing.turns) return "its turns do not fit one VL";
    std::optional<Routes> routes = placement.run({*base_, standing, installed, frozen}, stop);
    if (!routes) return "";

    if (const Verdict verdict = verifier_.check(topology, *routes); !verdict.passed()) {
        plan.warnings.push_back(moves_failed(verdict));
        return "the moves failed the verifier";
    }
    Transition transition = plan_transition(topology, installed, *routes);
    if (blanks(transition) && !blanks(plan.transition)) return "packets would be lost on the way to the new routes";
    take_refined(std::make_shared<const Routes>(*std::move(routes)));
    plan.routes = has_moves_ ? refined_ : base_;
    plan.kind = PlanKind::refined;
    plan.transition = std::move(transition);
    return "";
}

bool JobPlanner::has_work_left() const {
    return !recalled_.empty() || past_.rings_are_disturbed || (past_.jobs && !past_.jobs->unspread.empty());
}

void JobPlanner::take_refined(std::shared_ptr<const Routes> routes) {
    refined_ = std::move(routes);
    has_moves_ = refined_ && refined_->tables != base_->tables;
}

void JobPlanner::complete(Plan& plan) const {
    plan.jobs = past_.jobs && (has_moves_ || !past_.jobs->requests.empty()) ? past_.jobs : nullptr;
    plan.routes_without_jobs = has_moves_ ? base_ : nullptr;
}

}  // namespace weft
