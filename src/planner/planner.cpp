#include "planner/planner.hpp"

#include "planner/fresh_routing.hpp"

namespace weft {

class Planner::State {
public:
    RoutingOptions options;
    IncrementalVerifier verifier;
    std::array<std::size_t, 5> counts{};
};

std::string_view to_string(PlanKind kind) {
    return std::array{"fresh", "adopted", "repaired", "rebalanced", "unchanged"}[static_cast<std::size_t>(kind)];
}

Planner::Planner(RoutingOptions options) : state_(std::make_unique<State>()) { state_->options = std::move(options); }
Planner::Planner(Planner&&) noexcept = default;
Planner& Planner::operator=(Planner&&) noexcept = default;
Planner::~Planner() = default;

Result<Plan> Planner::plan(const Topology& topology, const ForwardingTables&) {
    auto fresh = route_afresh(topology, state_->options, state_->verifier);
    if (!fresh) return fresh.error();
    ++state_->counts[0];
    const auto routes = std::make_shared<const Routes>(std::move(fresh->routes));
    return Plan{routes, fresh->verdict, PlanKind::fresh, {}, routes->warnings};
}

void Planner::set_options(RoutingOptions options) { state_->options = std::move(options); }
std::size_t Planner::count(PlanKind kind) const { return state_->counts[static_cast<std::size_t>(kind)]; }
std::size_t Planner::incremental_checks() const { return state_->verifier.shortcuts(); }

}  // namespace weft
