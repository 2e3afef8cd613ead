#include "planner/planner.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>

#include "planner/adoption.hpp"
#include "planner/fabric_change.hpp"
#include "planner/fresh_routing.hpp"
#include "planner/migration.hpp"
#include "planner/slow_cables.hpp"
#include "planner/stale_detours.hpp"
#include "planner/table_measures.hpp"
#include "routing/engines.hpp"
#include "routing/repair.hpp"

namespace weft {
namespace {

// After hosts were added, the repaired routes stay if they give this share of a fresh routing's bandwidth.
constexpr double share_worth_keeping = 0.98;
// The tables found on the switches stay if they give this share of a fresh routing's bandwidth. It is low, since moving
// every route disturbs every running job.
constexpr double share_worth_adopting = 0.8;
// Below this share of a fresh routing's bandwidth, the operator should hear of `weft reroute`.
constexpr double share_worth_a_warning = 0.9;
// A smaller gain in that share may be only the noise of its estimate.
constexpr double least_gain = 0.03;
// New hosts become Active only after the last wave, and a wait takes about a second.
constexpr std::size_t most_waits_for_a_few_hosts = 3;

// An engine routes many new LIDs faster, and better, than a repair that takes them one by one.
bool are_many_new_lids(std::size_t arrived_lids, const Topology& topology) {
    return arrived_lids > std::max<std::size_t>(64, topology.highest_lid().value() / 16);
}

Plan plan_of(VerifiedRoutes verified, PlanKind kind) {
    return {std::make_shared<const Routes>(std::move(verified.routes)), std::move(verified.verdict), kind};
}

bool is_among(const Diagnostic& warning, const Diagnostics& said) {
    return std::ranges::any_of(said, [&](const Diagnostic& other) {
        return other.code == warning.code && other.cause == warning.cause && other.place.line == warning.place.line;
    });
}

// Whether the present switches hold these tables.
bool holds(const Topology& topology, const Lfts& installed, const Lfts& tables) {
    for (const SwitchId at : tables.ids())
        if (topology[at].present && tables[at].block_count() > 0 && (!installed.has(at) || installed[at] != tables[at]))
            return false;
    return true;
}

// The advice depends on the new routing: on one VL it is safe with any SLs that running connections hold.
Diagnostic tables_replaced(const std::string& reason, const VlAssignment& vls) {
    const std::string_view advice =
        vls.count == 1     ? "That is all: the new routes are safe with any SLs."
        : vls.maps.empty() ? "Restart them: a connection keeps its SL, and the old SLs can deadlock on the new routes."
                           : "Restart them unless those tables were also made by torus-2QoS from this file: a "
                             "connection keeps its SL, and other SLs can deadlock on the new routes.";
    return {"W4204", "The forwarding tables found on the switches are being replaced: " + reason,
            fmt::format("Running jobs may pause while their routes move. {}", advice)};
}

Diagnostic tables_are_poor() {
    return {"W4209",
            fmt::format("The tables found on the switches give less than {:.0f}% of the bandwidth of a fresh routing, "
                        "so routes are being moved.",
                        share_worth_adopting * 100),
            "Nothing needs doing."};
}

Diagnostic repair_failed(const Verdict& verdict) {
    return {"W4205",
            "A repair failed the verifier, so the whole fabric was routed again: " + verdict.faults.front().cause,
            "The fabric is safe. Please report this, with the output of ibnetdiscover."};
}

Diagnostic tables_kept(const std::string& engine) {
    return {"W4206", fmt::format("The tables found on the switches are kept, though {} would route otherwise.", engine),
            "That is usual after a repair or another manager. To route afresh, run `weft reroute` when running jobs "
            "can bear a pause."};
}

Diagnostic stopped_short(double share) {
    return {"W4207",
            fmt::format("The routes give {:.0f}% of the bandwidth of a fresh routing: to move them further would lose "
                        "packets or change SLs.",
                        share * 100),
            "Run `weft reroute` when running jobs can bear a pause, or between jobs if the routing uses several VLs."};
}

Diagnostic growth_unused(const Diagnostic& refusal) {
    return {"W4211", "Every port has routes, but they make little use of what was added. " + refusal.cause,
            refusal.remedy};
}

Diagnostic sls_changed(std::string_view why) {
    return {"W4208", fmt::format("Paths have other SLs than running connections may hold: {}.", why),
            "A connection keeps its SL, and old and new ones together can deadlock. Restart the jobs and storage "
            "sessions that were running."};
}

}  // namespace

class Planner::State {
public:
    explicit State(RoutingOptions options) : options_(std::move(options)) {}

    Result<Plan> plan(const Topology& fabric, const Lfts& installed, const std::stop_token& stop) {
        Result<Plan> result = plan_or_roll_back(fabric, installed, stop);
        if (!result) return result;
        for (const Diagnostic& warning : result->routes->warnings)
            if (!last_ || !is_among(warning, last_->routes->warnings)) result->warnings.push_back(warning);
        if (last_ && result->routes->vls->count > 1 &&
            !has_same_sls(last_->topology, *last_->routes->vls, topology_, *result->routes->vls))
            result->warnings.push_back(sls_changed("the fabric was routed afresh"));
        last_ = {std::move(topology_), result->routes, result->verdict};
        recalled.reset();
        return result;
    }

    [[nodiscard]] const Topology& routed_topology() const { return last_->topology; }
    [[nodiscard]] bool can_repair(const Topology& fabric) const {
        return last_ && repairer_ && !are_many_new_lids(compare_fabrics(last_->topology, fabric).arrived_lids, fabric);
    }

    std::optional<RoutingOptions> new_options;
    std::optional<VlAssignment> recalled;
    bool wants_repair_first = false;
    std::size_t local_repairs = 0;
    IncrementalVerifier verifier;

private:
    struct Last {
        Topology topology;
        std::shared_ptr<const Routes> routes;
        Verdict verdict;
    };

    // What a plan may have changed by the time that it is cancelled is put back.
    Result<Plan> plan_or_roll_back(const Topology& fabric, const Lfts& installed, const std::stop_token& stop) {
        throw_if_stopped(stop);
        only_repairs_ = std::exchange(wants_repair_first, false) && can_repair(fabric);
        options_.stop = stop;
        if (new_options) new_options->stop = stop;
        auto before = std::tuple(new_options, repairer_, slow_cables_, wants_fresh_, growth_);
        try {
            return new_options && !only_repairs_ ? reroute_as_ordered(fabric, installed)
                                                 : follow_fabric(fabric, installed);
        } catch (const Cancelled&) {
            std::tie(new_options, repairer_, slow_cables_, wants_fresh_, growth_) = std::move(before);
            throw;
        }
    }

    // Routes afresh, as the operator asked. A failure changes nothing.
    Result<Plan> reroute_as_ordered(const Topology& fabric, const Lfts& installed) {
        RoutingOptions options = *std::exchange(new_options, std::nullopt);
        may_adopt_ = false;
        if (!last_) options_ = options;
        auto fresh = route_afresh(fabric, options, verifier);
        if (!fresh) return fresh.error();

        options_ = std::move(options);
        topology_ = fabric;
        slow_cables_ = {};
        slow_cables_.follow(fabric);
        is_ordered_ = true;
        wants_fresh_ = false;
        growth_.reset();
        Plan plan = take_as_baseline(*std::move(fresh), PlanKind::fresh);
        plan.transition = plan_transition(topology_, installed, *plan.routes);
        return plan;
    }

    // The usual plan, when the operator has asked for nothing. Slow cables are avoided, unless that would lose packets.
    Result<Plan> follow_fabric(const Topology& fabric, const Lfts& installed) {
        wants_fresh_ |= slow_cables_.follow(fabric) && last_;
        topology_ = fabric;
        if (!last_) return first_plan(installed);

        const bool is_settled = holds(fabric, installed, last_->routes->tables);
        is_ordered_ = is_ordered_ && !is_settled;
        if (!slow_cables_.empty() && may_migrate()) {
            const std::optional<Repairer> before = repairer_;
            topology_ = slow_cables_.held_out(fabric);
            Result<Plan> plan = follow(installed, is_settled);
            if (plan && (!blanks(plan->transition) || compare_fabrics(last_->topology, fabric).lost_capacity))
                return plan;
            // A slow cable is better than lost packets.
            slow_cables_.tolerate();
            repairer_ = before;
            topology_ = fabric;
        }
        return follow(installed, is_settled);
    }

    // Keeps the tables found on the switches if it can, and otherwise routes afresh.
    Result<Plan> first_plan(const Lfts& installed) {
        auto fresh = route_afresh(topology_, options_, verifier);
        if (!fresh) return fresh.error();
        auto adoption = may_adopt_ ? adopt(topology_, installed, recalled, *fresh, options_, verifier) : Refusal{};
        if (adoption) return plan_from_adoption(*adoption, *std::move(fresh), installed);

        Plan plan = take_as_baseline(*std::move(fresh), PlanKind::fresh);
        plan.transition = plan_transition(topology_, installed, *plan.routes);
        if (const std::string& reason = adoption.error().reason; !reason.empty()) {
            verifier.check(topology_, *plan.routes);  // so that the first repair is checked from its difference
            plan.warnings.push_back(tables_replaced(reason, *plan.routes->vls));
        } else if (may_adopt_ && plan.routes->vls->count == 1 && blanks(plan.transition)) {
            // Too few entries were found to adopt, yet replacing them would lose packets: a small fabric that works has
            // been joined to a larger one.
            migrate_from({.tables = installed, .vls = plan.routes->vls, .backbones = plan.routes->backbones}, plan);
        }
        return plan;
    }

    Plan plan_from_adoption(const Adoption& adoption, VerifiedRoutes fresh, const Lfts& installed) {
        std::optional<Plan> plan;
        if (!adoption.is_fresh) plan = replace_if_poor(adoption.verified.routes, std::move(fresh), installed);
        if (!plan) {
            verifier.check(topology_, adoption.verified.routes);
            plan = take_as_baseline(adoption.verified, PlanKind::adopted);
            plan->transition = plan_transition(topology_, installed, *plan->routes);
            // A restart with other settings for an engine must not pass as if they had taken effect.
            if (!options_.engines.empty() && !adoption.is_fresh)
                plan->warnings.push_back(tables_kept(plan->routes->engine));
        }
        if (adoption.sls_unknown)
            plan->warnings.push_back(
                sls_changed("the tables found on the switches need several VLs, and their SLs are not on record"));
        return *std::move(plan);
    }

    // A plan toward the fresh routing, if the routes found give little bandwidth or still avoid a fault that is over.
    // Nothing if they are to stay.
    std::optional<Plan> replace_if_poor(const Routes& found, VerifiedRoutes fresh, const Lfts& installed) {
        const Lfts goal = fresh.routes.tables;
        const double share = share_of_bandwidth(topology_, found.tables, goal);
        const bool is_poor = share < share_worth_adopting;
        const Detours detours = find_detours(topology_, installed, fresh.routes, share);
        if (!is_poor && detours == Detours::none) return std::nullopt;

        verifier.check(topology_, fresh.routes);
        Plan plan = take_as_baseline(std::move(fresh), is_poor ? PlanKind::fresh : PlanKind::rebalanced);
        const Routes current{.tables = installed, .vls = found.vls, .backbones = found.backbones};
        make_lossless(topology_, current, found.tables, plan);
        if (is_poor) plan.warnings.push_back(tables_are_poor());
        if (is_poor || detours != Detours::half_undone) return plan;
        // A lossless move may stop short of the goal. It must then gain clearly, or each restart would move routes.
        const double reached = share_of_bandwidth(topology_, plan.routes->tables, goal);
        return reached == 1 || reached > share + least_gain ? std::optional(std::move(plan)) : std::nullopt;
    }

    // Chooses routes for what has changed since the last plan, and the transition to them. `is_settled` says that the
    // switches hold the last plan's tables.
    Result<Plan> follow(const Lfts& installed, bool is_settled) {
        const FabricChange change = compare_fabrics(last_->topology, topology_);
        Result<Plan> plan = choose_routes(change);
        if (!plan) {
            // The repairer may have moved on to routes that were never used.
            restart_repairer(last_->topology, *last_->routes);
            return plan;
        }
        if (!only_repairs_) {
            wants_fresh_ = false;
            growth_.reset();
        }
        const bool only_mends = is_settled && plan->kind == PlanKind::repaired;
        const bool goes_on_as_ordered = is_ordered_ && plan->kind != PlanKind::rebalanced;
        const bool is_forced = plan->kind == PlanKind::fresh || prescribes_tables(*find_engine(plan->routes->engine));
        if (only_mends || goes_on_as_ordered || is_forced || !may_migrate()) {
            plan->transition = plan_transition(topology_, installed, *plan->routes);
        } else {
            const Routes& last = *last_->routes;
            const Routes current{.tables = installed, .vls = last.vls, .backbones = last.backbones};
            make_lossless(last_->topology, current, last.tables, *plan);
        }
        return plan;
    }

    Result<Plan> choose_routes(const FabricChange& change) {
        const bool has_wishes = !only_repairs_ && (wants_fresh_ || growth_);
        if (!change.any() && !has_wishes) return Plan{last_->routes, last_->verdict, PlanKind::unchanged};
        if (!repairer_) return reroute();
        if ((wants_fresh_ && !only_repairs_) || are_many_new_lids(change.arrived_lids, topology_))
            if (auto fresh = route_afresh(topology_, options_, verifier); fresh)
                return take_as_baseline(*std::move(fresh), PlanKind::rebalanced);

        auto repair = repairer_->repair(topology_);
        if (!repair) return reroute();
        local_repairs += repair->local ? 1 : 0;
        VerifiedRoutes repaired{std::move(repair->routes)};
        repaired.verdict = verifier.check(topology_, repaired.routes);
        if (!is_acceptable(repaired.verdict, options_)) return replace_failed_repair(repaired.verdict);
        if (repair->needs_rebalance && (!growth_ || change.gained_capacity)) growth_ = change;
        if (growth_ && !only_repairs_) return rebalance(std::move(repaired), *growth_);
        return plan_of(std::move(repaired), repair->restored ? PlanKind::rebalanced : PlanKind::repaired);
    }

    Result<Plan> reroute() {
        repairer_.reset();
        auto fresh = route_afresh(topology_, options_, verifier);
        if (!fresh) return fresh.error();
        return take_as_baseline(*std::move(fresh), PlanKind::fresh);
    }

    // A repair that fails the verifier is a bug in Weft, and draws a warning. The exception is a cable that has come up
    // with fewer VLs than the routes use.
    Result<Plan> replace_failed_repair(const Verdict& verdict) {
        Result<Plan> plan = reroute();
        if (plan && verdict.dead_vl_hops == 0) plan->warnings.push_back(repair_failed(verdict));
        return plan;
    }

    // New cables are put to use at once; new hosts move working routes only if that pays.
    Plan rebalance(VerifiedRoutes repaired, const FabricChange& change) {
        auto fresh = route_afresh(topology_, options_, verifier);
        if (fresh && (change.gained_capacity || share_of_bandwidth(topology_, repaired.routes.tables,
                                                                   fresh->routes.tables) < share_worth_keeping))
            return take_as_baseline(*std::move(fresh), PlanKind::rebalanced);
        verifier.check(topology_, repaired.routes);
        Plan plan = take_as_baseline(std::move(repaired), PlanKind::repaired);
        if (!fresh) plan.warnings.push_back(growth_unused(fresh.error()));
        return plan;
    }

    [[nodiscard]] bool may_migrate() const {
        return last_->verdict.passed() && !prescribes_tables(*find_engine(last_->routes->engine));
    }

    // For a plan that is optional: gives it a transition that loses no packet and changes no SL. If its routes cannot
    // be reached that way, they are replaced with the best that can. `current` is what the switches hold. `settled` is
    // what they were meant to hold, on the fabric as it was `before`.
    void make_lossless(const Topology& before, const Routes& current, const Lfts& settled, Plan& plan) {
        const bool keeps_sls =
            is_being_switched_on(before) || has_same_sls(before, *current.vls, topology_, *plan.routes->vls);
        plan.transition = plan_transition(topology_, current.tables, *plan.routes);
        if (!plan.verdict.passed()) return;
        const FabricChange change = compare_fabrics(before, topology_);
        const bool delays_a_repair =
            waits(plan.transition) && (change.lost_capacity || !holds(topology_, current.tables, settled));
        const bool is_for_a_few_hosts =
            change.arrived_lids > 0 && !change.gained_capacity && !are_many_new_lids(change.arrived_lids, topology_);
        const std::size_t most_waits = is_for_a_few_hosts ? most_waits_for_a_few_hosts : SIZE_MAX;
        if (!keeps_sls || blanks(plan.transition) || delays_a_repair || count_waits(plan.transition) > most_waits)
            migrate_from(current, plan, most_waits);
    }

    // Whether the number of switches has doubled at once, as while a cluster is powered on. SLs may then change, or
    // those of the first few switches would restrict the routing of all the others.
    [[nodiscard]] bool is_being_switched_on(const Topology& before) const {
        return topology_.switches().size() >= 2 * before.switches().size();
    }

    // Replaces the plan's routes with the nearest to them that `current` can reach without loss, if there are any.
    void migrate_from(const Routes& current, Plan& plan, std::size_t most_waits = SIZE_MAX) {
        std::optional<Migration> migration = migrate(topology_, current, *plan.routes, most_waits, options_.stop);
        if (!migration) return;
        migration->result.verdict = verifier.check(topology_, migration->result.routes);
        Plan instead = take_as_baseline(std::move(migration->result),
                                        plan.kind == PlanKind::unchanged ? PlanKind::rebalanced : plan.kind);
        instead.transition = std::move(migration->transition);
        instead.warnings = std::move(plan.warnings);
        if (migration->share < share_worth_a_warning) instead.warnings.push_back(stopped_short(migration->share));
        plan = std::move(instead);
    }

    // These routes become the ones that later repairs depart from and return to.
    Plan take_as_baseline(VerifiedRoutes verified, PlanKind kind) {
        restart_repairer(topology_, verified.routes);
        return plan_of(std::move(verified), kind);
    }

    void restart_repairer(const Topology& topology, const Routes& routes) {
        repairer_.reset();
        if (find_engine(routes.engine)->repairable) repairer_.emplace(topology, routes);
    }

    RoutingOptions options_;
    Topology topology_;  // of the plan being made, with slow cables held out
    SlowCables slow_cables_;
    std::optional<Last> last_;
    std::optional<Repairer> repairer_;
    bool may_adopt_ = true;
    bool is_ordered_ = false;             // the operator asked for routes that are not yet all installed
    bool wants_fresh_ = false;            // a cable that was slow when the engine ran has become fast
    bool only_repairs_ = false;           // in the plan being made
    std::optional<FabricChange> growth_;  // it has routes, but the engine has yet to see it
};

std::string_view to_string(PlanKind kind) {
    return std::array{
        "fresh", "adopted", "repaired", "rebalanced", "refined", "unchanged"}[static_cast<std::size_t>(kind)];
}

Planner::Planner(RoutingOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Planner::Planner(Planner&&) noexcept = default;
Planner& Planner::operator=(Planner&&) noexcept = default;
Planner::~Planner() = default;

Result<Plan> Planner::plan(const Topology& topology, const Lfts& installed, const std::stop_token& stop) {
    return state_->plan(topology, installed, stop);
}

bool Planner::can_repair(const Topology& topology) const { return state_->can_repair(topology); }

void Planner::repair_first() { state_->wants_repair_first = true; }

void Planner::set_options(RoutingOptions options) { state_->new_options = std::move(options); }

void Planner::recall(VlAssignment vls) { state_->recalled = std::move(vls); }
const Topology& Planner::routed_topology() const { return state_->routed_topology(); }
std::size_t Planner::incremental_checks() const { return state_->verifier.shortcuts(); }
std::size_t Planner::local_repairs() const { return state_->local_repairs; }

}  // namespace weft
