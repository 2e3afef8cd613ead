// Decides which routes the fabric should have, and how to get there. It is the only source of LFTs that get written,
// and all that it returns has passed the verifier.
//
// It moves as few working routes as it can, since each move disturbs running jobs. At the start it keeps the tables
// that it finds on the switches, if they are safe and good. After a fault it repairs only what broke. When the fabric
// grows, it moves toward a fresh routing as far as that loses no packet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>

#include "base/cancellation.hpp"
#include "base/result.hpp"
#include "planner/job_routing.hpp"
#include "routing/options.hpp"
#include "routing/routes.hpp"
#include "routing/transition/transition.hpp"
#include "verify/verifier.hpp"

namespace weft {

enum class PlanKind : std::uint8_t {
    fresh,       // an engine routed the whole fabric
    adopted,     // the tables found on the switches were kept, and mended where they had to be
    repaired,    // only broken or missing entries changed
    rebalanced,  // working routes moved, to use cables or switches that arrived
    refined,     // only routes to the hosts of jobs moved
    unchanged,   // the same Routes as in the last plan
};

std::string_view to_string(PlanKind kind);

struct Plan {
    std::shared_ptr<const Routes> routes;
    Verdict verdict;
    PlanKind kind = PlanKind::fresh;
    Transition transition;  // from the installed tables
    Diagnostics warnings;   // only those that are new since the last plan, the engine's included

    // The next two are set by a JobPlanner.
    std::shared_ptr<const JobRouting> jobs;             // as of their last placement; null with no job and no move
    std::shared_ptr<const Routes> routes_without_jobs;  // null if no route is moved for a job
};

// For one thread at a time.
class Planner {
public:
    explicit Planner(RoutingOptions options);
    Planner(Planner&&) noexcept;
    Planner& operator=(Planner&&) noexcept;
    ~Planner();

    // `topology` is the same as in the last call, or a later copy. `installed` is what the switches are known to hold;
    // a switch's table is empty or missing if nothing is known. After a failure, the next call starts from the last
    // good plan.
    //
    // Once `stop` is set, all long work soon throws Cancelled. The next call then still has all that this one had to
    // do.
    Result<Plan> plan(const Topology& topology, const Lfts& installed, const std::stop_token& stop = {});
    // Whether a plan for this fabric could do without the engine. It cannot if there are no routes yet, if their engine
    // allows no repair, or if many LIDs are new.
    [[nodiscard]] bool can_repair(const Topology& topology) const;
    // Makes the next plan only a repair, if can_repair(). New options, and the use of what has been added to the
    // fabric, wait for the plan after it.
    void repair_first();

    // Makes the next plan a fresh routing with these options, even if the transition loses packets. If that plan fails,
    // the options are dropped, and planning goes on from the routes and options in force.
    void set_options(RoutingOptions options);
    // Call before the first plan, with the SLs that an earlier manager handed out for the installed tables.
    void recall(VlAssignment vls);

    // After a plan: its Topology, but with the slow cables that its routes avoid held out.
    [[nodiscard]] const Topology& routed_topology() const;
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
