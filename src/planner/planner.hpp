// The only way to a forwarding table that gets written: whatever it returns has passed the verifier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/result.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/transition.hpp"
#include "verify/verifier.hpp"

namespace weft {

enum class PlanKind : std::uint8_t {
    fresh,       // an engine routed the whole fabric
    adopted,     // the tables found on the switches were kept, and mended where they had to be
    repaired,    // only broken or missing entries changed
    rebalanced,  // working routes moved, to use capacity that came
    unchanged,   // the same Routes as in the last plan
};

std::string_view to_string(PlanKind kind);

struct Plan {
    std::shared_ptr<const Routes> routes;
    Verdict verdict;
    PlanKind kind = PlanKind::fresh;
    Transition transition;  // from the installed tables
    Diagnostics warnings;   // what is news since the last plan, the engine's own included
};

// For one thread at a time.
class Planner {
public:
    explicit Planner(RoutingOptions options);
    Planner(Planner&&) noexcept;
    Planner& operator=(Planner&&) noexcept;
    ~Planner();

    // `topology` is the same as in the last call, or a later copy. `installed` is what the switches are known to hold;
    // a table is empty or missing where that is nothing. After a failure, the last good plan is still the base.
    Result<Plan> plan(const Topology& topology, const ForwardingTables& installed);

    // The next plan is a fresh routing with these options, even if the way there loses packets. If it fails, they are
    // dropped, and the plan after it goes on from the routes and options that stand.
    void set_options(RoutingOptions options);
    // Before the first plan: the SLs that were handed out with the installed tables.
    void recall(Lanes lanes);

    // How many plans of a kind there have been.
    [[nodiscard]] std::size_t count(PlanKind kind) const;
    // How many routings the verifier checked from their difference alone.
    [[nodiscard]] std::size_t incremental_checks() const;
    // How many repairs looked only at what had changed.
    [[nodiscard]] std::size_t local_repairs() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace weft

template <>
struct fmt::formatter<weft::PlanKind> : weft::TextFormatter {};
