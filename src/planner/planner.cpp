#include "planner/planner.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "planner/adoption.hpp"
#include "planner/detours.hpp"
#include "planner/fabric_change.hpp"
#include "planner/fresh_routing.hpp"
#include "planner/migration.hpp"
#include "planner/slow_cables.hpp"
#include "routing/engines.hpp"
#include "routing/repair.hpp"

namespace weft {
namespace {

// Working routes move for the sake of newly added hosts only if that gains more than this leaves.
constexpr double share_worth_keeping = 0.98;
// Moving every route disturbs every running job, so a fresh routing must be clearly better than the tables found.
constexpr double share_worth_adopting = 0.8;
// Below this share of a fresh routing's bandwidth, the operator should hear of `weft reroute`.
constexpr double share_worth_a_warning = 0.9;
// New hosts become Active only after the last wave, and a wait takes about a second.
constexpr std::size_t most_waits_for_a_few_hosts = 3;

// An engine routes a crowd faster, and better, than a repair that takes them one by one.
bool is_a_crowd(std::size_t arrived_lids, const Topology& topology) {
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

bool holds(const Topology& topology, const ForwardingTables& installed, const ForwardingTables& tables) {
    for (const SwitchId at : tables.ids())
        if (topology[at].present && tables[at].block_count() > 0 && (!installed.has(at) || installed[at] != tables[at]))
            return false;
    return true;
}

// Routes on one VL are safe with any SLs that running connections hold.
Diagnostic tables_replaced(const std::string& reason, const Lanes& lanes) {
    const std::string_view advice =
        lanes.count == 1 ? "That is all: the new routes are safe with any SLs."
        : lanes.maps.empty()
            ? "Restart them: a connection keeps its SL, and the old SLs can deadlock on the new routes."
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

Diagnostic levels_changed(std::string_view why) {
    return {"W4208", fmt::format("Paths have other SLs than running connections may hold: {}.", why),
            "A connection keeps its SL, and old and new ones together can deadlock. Restart the jobs and storage "
            "sessions that were running."};
}

}  // namespace

class Planner::State {
public:
    explicit State(RoutingOptions options) : options_(std::move(options)) {}

    Result<Plan> plan(const Topology& fabric, const ForwardingTables& installed) {
        Result<Plan> result = proposal ? obey(fabric, installed) : keep_up(fabric, installed);
        if (!result) return result;
        for (const Diagnostic& warning : result->routes->warnings)
            if (!last_ || !is_among(warning, last_->routes->warnings)) result->warnings.push_back(warning);
        if (last_ && result->routes->lanes->count > 1 &&
            !has_same_levels(last_->topology, *last_->routes->lanes, topology_, *result->routes->lanes))
            result->warnings.push_back(levels_changed("the fabric was routed afresh"));
        last_ = {std::move(topology_), result->routes, result->verdict};
        recalled.reset();
        ++counts[static_cast<std::size_t>(result->kind)];
        return result;
    }

    std::optional<RoutingOptions> proposal;
    std::optional<Lanes> recalled;
    std::array<std::size_t, 5> counts{};  // by PlanKind
    std::size_t local_repairs = 0;
    IncrementalVerifier verifier;

private:
    struct Last {
        Topology topology;
        std::shared_ptr<const Routes> routes;
        Verdict verdict;
    };

    // Routes afresh, as the operator asked. A failure changes nothing.
    Result<Plan> obey(const Topology& fabric, const ForwardingTables& installed) {
        RoutingOptions options = *std::exchange(proposal, std::nullopt);
        may_adopt_ = false;
        if (!last_) options_ = options;
        auto fresh = route_afresh(fabric, options, verifier);
        if (!fresh) return fresh.error();

        options_ = std::move(options);
        topology_ = fabric;
        slow_cables_ = {};
        slow_cables_.follow(fabric);
        is_ordered_ = true;
        Plan plan = settle_on(*std::move(fresh), PlanKind::fresh);
        plan.transition = plan_transition(topology_, installed, *plan.routes);
        return plan;
    }

    Result<Plan> keep_up(const Topology& fabric, const ForwardingTables& installed) {
        wants_fresh_ |= slow_cables_.follow(fabric) && last_;
        topology_ = fabric;
        if (!last_) return start(installed);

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

    Result<Plan> start(const ForwardingTables& installed) {
        auto fresh = route_afresh(topology_, options_, verifier);
        if (!fresh) return fresh.error();
        auto adoption = may_adopt_ ? adopt(topology_, installed, recalled, *fresh, options_, verifier) : Refusal{};
        if (adoption) return go_on_from(*adoption, *std::move(fresh), installed);

        Plan plan = settle_on(*std::move(fresh), PlanKind::fresh);
        plan.transition = plan_transition(topology_, installed, *plan.routes);
        if (const std::string& reason = adoption.error().reason; !reason.empty()) {
            verifier.check(topology_, *plan.routes);  // so that the first repair is checked from its difference
            plan.warnings.push_back(tables_replaced(reason, *plan.routes->lanes));
        } else if (may_adopt_ && plan.routes->lanes->count == 1 && blanks(plan.transition)) {
            // A small fabric that works has been joined to a larger one.
            migrate_from({.tables = installed, .lanes = plan.routes->lanes, .backbones = plan.routes->backbones}, plan);
        }
        return plan;
    }

    Plan go_on_from(const Adoption& adoption, VerifiedRoutes fresh, const ForwardingTables& installed) {
        std::optional<Plan> plan;
        if (!adoption.is_fresh) plan = improve_on(adoption.verified.routes, std::move(fresh), installed);
        if (!plan) {
            verifier.check(topology_, adoption.verified.routes);
            plan = settle_on(adoption.verified, PlanKind::adopted);
            plan->transition = plan_transition(topology_, installed, *plan->routes);
            // A restart with other settings for an engine must not pass as if they had taken effect.
            if (!options_.engines.empty() && !adoption.is_fresh)
                plan->warnings.push_back(tables_kept(plan->routes->engine));
        }
        if (adoption.levels_unknown)
            plan->warnings.push_back(
                levels_changed("the tables found on the switches need several VLs, and their SLs are not on record"));
        return *std::move(plan);
    }

    // Nothing if the routes found are to stay.
    std::optional<Plan> improve_on(const Routes& found, VerifiedRoutes fresh, const ForwardingTables& installed) {
        const ForwardingTables goal = fresh.routes.tables;
        const bool is_poor = share_of_bandwidth(topology_, found.tables, goal) < share_worth_adopting;
        const Detours detours = find_detours(topology_, installed, fresh.routes);
        if (!is_poor && detours == Detours::none) return std::nullopt;

        verifier.check(topology_, fresh.routes);
        Plan plan = settle_on(std::move(fresh), is_poor ? PlanKind::fresh : PlanKind::rebalanced);
        const Routes standing{.tables = installed, .lanes = found.lanes, .backbones = found.backbones};
        find_gentle_way(topology_, standing, found.tables, plan);
        if (is_poor)
            plan.warnings.push_back(tables_are_poor());
        else if (detours == Detours::half_undone && share_of_bandwidth(topology_, plan.routes->tables, goal) != 1)
            return std::nullopt;
        return plan;
    }

    Result<Plan> follow(const ForwardingTables& installed, bool is_settled) {
        const FabricChange change = compare_fabrics(last_->topology, topology_);
        Result<Plan> plan = choose_routes(change);
        if (!plan) {
            // The repairer may have moved on to routes that were never used.
            restart_repairer(last_->topology, *last_->routes);
            return plan;
        }
        wants_fresh_ = false;
        const bool only_mends = is_settled && plan->kind == PlanKind::repaired;
        const bool goes_on_as_ordered = is_ordered_ && plan->kind != PlanKind::rebalanced;
        const bool is_forced = plan->kind == PlanKind::fresh || prescribes_tables(*find_engine(plan->routes->engine));
        if (only_mends || goes_on_as_ordered || is_forced || !may_migrate()) {
            plan->transition = plan_transition(topology_, installed, *plan->routes);
        } else {
            const Routes& last = *last_->routes;
            const Routes standing{.tables = installed, .lanes = last.lanes, .backbones = last.backbones};
            find_gentle_way(last_->topology, standing, last.tables, *plan);
        }
        return plan;
    }

    Result<Plan> choose_routes(const FabricChange& change) {
        if (!change.any() && !wants_fresh_) return Plan{last_->routes, last_->verdict, PlanKind::unchanged};
        if (!repairer_) return reroute();
        if (wants_fresh_ || is_a_crowd(change.arrived_lids, topology_))
            if (auto fresh = route_afresh(topology_, options_, verifier); fresh)
                return settle_on(*std::move(fresh), PlanKind::rebalanced);

        auto repair = repairer_->repair(topology_);
        if (!repair) return reroute();
        local_repairs += repair->local ? 1 : 0;
        VerifiedRoutes repaired{std::move(repair->routes)};
        repaired.verdict = verifier.check(topology_, repaired.routes);
        if (!is_acceptable(repaired.verdict, options_)) return replace_failed_repair(repaired.verdict);
        if (repair->needs_rebalance) return rebalance(std::move(repaired), change);
        return plan_of(std::move(repaired), repair->restored ? PlanKind::rebalanced : PlanKind::repaired);
    }

    Result<Plan> reroute() {
        repairer_.reset();
        auto fresh = route_afresh(topology_, options_, verifier);
        if (!fresh) return fresh.error();
        return settle_on(*std::move(fresh), PlanKind::fresh);
    }

    // A cable that has come up with fewer VLs than the routes use is no fault of the repair's.
    Result<Plan> replace_failed_repair(const Verdict& verdict) {
        Result<Plan> plan = reroute();
        if (plan && verdict.dead_lane_hops == 0) plan->warnings.push_back(repair_failed(verdict));
        return plan;
    }

    // New cables are put to use at once; new hosts move working routes only if that pays.
    Plan rebalance(VerifiedRoutes repaired, const FabricChange& change) {
        auto fresh = route_afresh(topology_, options_, verifier);
        if (fresh && (change.gained_capacity || share_of_bandwidth(topology_, repaired.routes.tables,
                                                                   fresh->routes.tables) < share_worth_keeping))
            return settle_on(*std::move(fresh), PlanKind::rebalanced);
        verifier.check(topology_, repaired.routes);
        Plan plan = settle_on(std::move(repaired), PlanKind::repaired);
        if (!fresh) plan.warnings.push_back(growth_unused(fresh.error()));
        return plan;
    }

    [[nodiscard]] bool may_migrate() const {
        return last_->verdict.passed() && !prescribes_tables(*find_engine(last_->routes->engine));
    }

    // Gives a plan that nothing forces a transition that loses no packet and changes no SL. If its routes have none,
    // it gets the best routes that do. `standing` was meant to hold `settled`, on the fabric as it was `before`.
    void find_gentle_way(const Topology& before, const Routes& standing, const ForwardingTables& settled, Plan& plan) {
        const bool keeps_levels =
            is_being_switched_on(before) || has_same_levels(before, *standing.lanes, topology_, *plan.routes->lanes);
        plan.transition = plan_transition(topology_, standing.tables, *plan.routes);
        if (!plan.verdict.passed()) return;
        const FabricChange change = compare_fabrics(before, topology_);
        const bool delays_a_repair =
            waits(plan.transition) && (change.lost_capacity || !holds(topology_, standing.tables, settled));
        const bool is_for_a_few_hosts =
            change.arrived_lids > 0 && !change.gained_capacity && !is_a_crowd(change.arrived_lids, topology_);
        const std::size_t most_waits = is_for_a_few_hosts ? most_waits_for_a_few_hosts : SIZE_MAX;
        if (!keeps_levels || blanks(plan.transition) || delays_a_repair || count_waits(plan.transition) > most_waits)
            migrate_from(standing, plan, most_waits);
    }

    // Then the SLs of the few switches that came first must not decide the lanes of all the others.
    [[nodiscard]] bool is_being_switched_on(const Topology& before) const {
        return topology_.switches().size() >= 2 * before.switches().size();
    }

    void migrate_from(const Routes& standing, Plan& plan, std::size_t most_waits = SIZE_MAX) {
        std::optional<Migration> migration = migrate(topology_, standing, *plan.routes, most_waits);
        if (!migration) return;
        migration->result.verdict = verifier.check(topology_, migration->result.routes);
        Plan instead = settle_on(std::move(migration->result),
                                 plan.kind == PlanKind::unchanged ? PlanKind::rebalanced : plan.kind);
        instead.transition = std::move(migration->transition);
        instead.warnings = std::move(plan.warnings);
        if (migration->share < share_worth_a_warning) instead.warnings.push_back(stopped_short(migration->share));
        plan = std::move(instead);
    }

    // These routes become the ones that later repairs depart from and return to.
    Plan settle_on(VerifiedRoutes verified, PlanKind kind) {
        restart_repairer(topology_, verified.routes);
        return plan_of(std::move(verified), kind);
    }

    void restart_repairer(const Topology& topology, const Routes& routes) {
        repairer_.reset();
        if (find_engine(routes.engine)->repairable) repairer_.emplace(topology, routes);
    }

    RoutingOptions options_;
    Topology topology_;  // of the plan in hand, with slow cables held out
    SlowCables slow_cables_;
    std::optional<Last> last_;
    std::optional<Repairer> repairer_;
    bool may_adopt_ = true;
    bool is_ordered_ = false;   // the operator asked for routes that are not yet all installed
    bool wants_fresh_ = false;  // a cable that routes were made to spare has become fast
};

std::string_view to_string(PlanKind kind) {
    return std::array{"fresh", "adopted", "repaired", "rebalanced", "unchanged"}[static_cast<std::size_t>(kind)];
}

Planner::Planner(RoutingOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Planner::Planner(Planner&&) noexcept = default;
Planner& Planner::operator=(Planner&&) noexcept = default;
Planner::~Planner() = default;

Result<Plan> Planner::plan(const Topology& topology, const ForwardingTables& installed) {
    return state_->plan(topology, installed);
}

void Planner::set_options(RoutingOptions options) { state_->proposal = std::move(options); }

void Planner::recall(Lanes lanes) { state_->recalled = std::move(lanes); }
std::size_t Planner::count(PlanKind kind) const { return state_->counts[static_cast<std::size_t>(kind)]; }
std::size_t Planner::incremental_checks() const { return state_->verifier.shortcuts(); }
std::size_t Planner::local_repairs() const { return state_->local_repairs; }

}  // namespace weft
