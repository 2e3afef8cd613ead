#include "planner/planner.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "planner/adoption.hpp"
#include "planner/fabric_change.hpp"
#include "planner/fresh_routing.hpp"
#include "routing/engines.hpp"
#include "routing/repair.hpp"

namespace weft {
namespace {

// Working routes move for the sake of newly added hosts only if that gains more than this leaves.
constexpr double share_worth_keeping = 0.98;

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

}  // namespace

class Planner::State {
public:
    explicit State(RoutingOptions options) : options_(std::move(options)) {}

    void set_options(RoutingOptions options) {
        options_ = std::move(options);
        may_adopt_ = false;
        last_.reset();
        repairer_.reset();
    }

    Result<Plan> plan(const Topology& topology, const ForwardingTables& installed) {
        Result<Plan> result = last_ ? follow(topology) : start(topology, installed);
        if (!result) {
            // The repairer may have moved on to routes that were never used.
            if (last_) restart_repairer(last_->topology, *last_->routes);
            return result;
        }
        for (const Diagnostic& warning : result->routes->warnings)
            if (!last_ || !is_among(warning, last_->routes->warnings)) result->warnings.push_back(warning);
        result->transition = plan_transition(topology, installed, *result->routes);
        last_ = {topology, result->routes, result->verdict};
        ++counts[static_cast<std::size_t>(result->kind)];
        return result;
    }

    std::array<std::size_t, 5> counts{};  // by PlanKind
    std::size_t local_repairs = 0;
    IncrementalVerifier verifier;

private:
    struct Last {
        Topology topology;
        std::shared_ptr<const Routes> routes;
        Verdict verdict;
    };

    Result<Plan> start(const Topology& topology, const ForwardingTables& installed) {
        auto fresh = route_afresh(topology, options_, verifier);
        if (!fresh) return fresh.error();
        auto adopted = may_adopt_ ? adopt(topology, installed, *fresh, verifier) : Refusal{};
        if (adopted) {
            // A restart with other settings for an engine must not pass as if they had taken effect.
            const bool overrules = !options_.engines.empty() && adopted->routes.method != fresh->routes.method;
            Plan plan = settle_on(topology, *std::move(adopted), PlanKind::adopted);
            if (overrules)
                plan.warnings.push_back(
                    {"W4206",
                     fmt::format("The tables found on the switches are kept, though {} would route otherwise.",
                                 plan.routes->engine),
                     "That is usual after a repair or another manager. To route afresh, change a routing option and "
                     "reload, or start once with -r."});
            return plan;
        }

        Plan plan = settle_on(topology, *std::move(fresh), PlanKind::fresh);
        if (const std::string& reason = adopted.error().reason; !reason.empty()) {
            verifier.check(topology, *plan.routes);  // so that the first repair is checked from its difference
            plan.warnings.push_back({"W4204",
                                     "The forwarding tables found on the switches are being replaced: " + reason,
                                     "Nothing needs doing. Running jobs may pause while their routes move."});
        }
        return plan;
    }

    Result<Plan> follow(const Topology& topology) {
        const FabricChange change = compare_fabrics(last_->topology, topology);
        if (!change.any()) return Plan{last_->routes, last_->verdict, PlanKind::unchanged};
        if (!repairer_) return reroute(topology, PlanKind::fresh);
        if (change.changed_traits || is_a_crowd(change.arrived_lids, topology))
            return reroute(topology, PlanKind::rebalanced);

        auto repair = repairer_->repair(topology);
        if (!repair) return reroute(topology, PlanKind::fresh);
        local_repairs += repair->local ? 1 : 0;
        VerifiedRoutes repaired{std::move(repair->routes)};
        repaired.verdict = verifier.check(topology, repaired.routes);
        if (!is_acceptable(repaired.verdict, options_)) return replace_failed_repair(topology, repaired.verdict);
        if (repair->needs_rebalance) return rebalance(topology, std::move(repaired), change);
        return plan_of(std::move(repaired), repair->restored ? PlanKind::rebalanced : PlanKind::repaired);
    }

    Result<Plan> reroute(const Topology& topology, PlanKind kind) {
        repairer_.reset();
        auto fresh = route_afresh(topology, options_, verifier);
        if (!fresh) return fresh.error();
        return settle_on(topology, *std::move(fresh), kind);
    }

    Result<Plan> replace_failed_repair(const Topology& topology, const Verdict& verdict) {
        Result<Plan> plan = reroute(topology, PlanKind::fresh);
        if (plan)
            plan->warnings.push_back(
                {"W4205",
                 "A repair failed the verifier, so the whole fabric was routed again: " + verdict.faults.front().cause,
                 "The fabric is safe. Please report this, with the output of ibnetdiscover."});
        return plan;
    }

    // New cables are put to use at once; new hosts move working routes only if that pays.
    Plan rebalance(const Topology& topology, VerifiedRoutes repaired, const FabricChange& change) {
        auto fresh = route_afresh(topology, options_, verifier);
        if (fresh && (change.gained_capacity ||
                      !keeps_up_with(topology, repaired.routes.tables, fresh->routes.tables, share_worth_keeping)))
            return settle_on(topology, *std::move(fresh), PlanKind::rebalanced);
        verifier.check(topology, repaired.routes);
        return settle_on(topology, std::move(repaired), PlanKind::repaired);
    }

    // These routes become the ones that later repairs depart from and return to.
    Plan settle_on(const Topology& topology, VerifiedRoutes verified, PlanKind kind) {
        restart_repairer(topology, verified.routes);
        return plan_of(std::move(verified), kind);
    }

    void restart_repairer(const Topology& topology, const Routes& routes) {
        repairer_.reset();
        if (find_engine(routes.engine)->repairable) repairer_.emplace(topology, routes);
    }

    RoutingOptions options_;
    bool may_adopt_ = true;
    std::optional<Last> last_;
    std::optional<Repairer> repairer_;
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

void Planner::set_options(RoutingOptions options) { state_->set_options(std::move(options)); }
std::size_t Planner::count(PlanKind kind) const { return state_->counts[static_cast<std::size_t>(kind)]; }
std::size_t Planner::incremental_checks() const { return state_->verifier.shortcuts(); }
std::size_t Planner::local_repairs() const { return state_->local_repairs; }

}  // namespace weft
