// One call of the planner, with a copy of all that it reads, so that it can run on another thread.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "planner/planner.hpp"
#include "sm/context.hpp"
#include "sm/unseen_routes.hpp"

namespace weft {

struct PlanningJob {
    // On the manager's thread.
    PlanningJob(const Context& context, std::shared_ptr<Planner> shared_planner, bool afresh);
    // On any thread.
    void run();

    std::shared_ptr<Planner> planner;
    std::optional<RoutingOptions> new_options;
    Topology topology;
    ForwardingTables installed;
    std::vector<SwitchId> frozen;  // they forward, but take no writes
    std::vector<SwitchId> unread;  // those of them that forward by a table that was never seen
    UnseenRoutes unseen;

    std::optional<Result<Plan>> plan;
    bool frozen_tables_loop = false;

private:
    void keep_unseen_routes();
    void allow_for_frozen_switches();
};

}  // namespace weft
