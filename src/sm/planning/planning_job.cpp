#include "sm/planning/planning_job.hpp"

#include <algorithm>

namespace weft::sm {
namespace {

std::vector<SwitchId> frozen_switches(const Subnet& subnet) {
    const Topology& topology = subnet.fabric.topology;
    std::vector<SwitchId> frozen;
    for (const Target target : subnet.devices.quarantine.faulty()) {
        const SwitchId id = topology[target.via].switch_id;
        if (id && target.exit == management_port && topology[id].present) frozen.push_back(id);
    }
    return frozen;
}

}  // namespace

PlanningJob::PlanningJob(const Subnet& subnet, std::shared_ptr<JobPlanner> shared_planner, bool afresh)
    : planner(std::move(shared_planner)),
      topology(subnet.fabric.topology),
      installed(subnet.fabric.lfts),
      frozen(frozen_switches(subnet)),
      unseen(subnet.fabric) {
    const FabricState& fabric = subnet.fabric;
    if (afresh) new_options = subnet.wanted.config->routing;
    for (const SwitchId id : frozen)
        if (installed[id].block_count() == 0 && fabric.switch_info(id).lft_top != Lid{} && fabric.is_live(id) &&
            topology[id].node != fabric.own.node)
            unread.push_back(id);
}

void PlanningJob::run() {
    if (new_options) planner->base().set_options(*new_options);
    if (only_repairs) planner->base().repair_first();
    try {
        if (job_turn)
            place_jobs(*job_turn);
        else
            plan = planner->plan(topology, unseen.removed_from(installed), stop);
    } catch (const Cancelled&) {
        return;
    }
    if (!*plan) return;
    if (!unseen.empty()) keep_unseen_routes();
    allow_for_frozen_switches();
}

void PlanningJob::place_jobs(JobTurn& turn) {
    const Hindrances hindrances{frozen,
                                unseen.empty() ? "" : "a switch does not answer, and the routes behind it are unknown"};
    Result<Plan> result = planner->place(topology, unseen.removed_from(installed), turn.requests, hindrances, stop);
    if (result && (result->kind == PlanKind::refined || result->kind == PlanKind::unchanged)) {
        const auto& base = result->routes_without_jobs;
        MovedEntries moves = base ? find_moved_entries(topology, base->tables, result->routes->tables) : MovedEntries();
        turn.edits = store::edits_between(*turn.moves, moves);
        turn.moves = std::make_shared<const MovedEntries>(std::move(moves));
    } else {
        job_turn.reset();
    }
    plan = std::move(result);
}

void PlanningJob::keep_unseen_routes() {
    using Keep = UnseenRoutes::Keep;
    Plan& result = **plan;
    for (const Keep keep : {Keep::working, Keep::exits, Keep::last_hops}) {
        Routes routes = unseen.laid_over(topology, *result.routes, installed, frozen, keep);
        const std::vector<Turn> turns = unseen.turns_in(topology, routes);
        if (!turns.empty() && result.verdict.passed() && !verify(topology, *result.routes, turns).credit_loop.empty())
            continue;
        if (keep == Keep::last_hops && !std::ranges::equal(routes.tables, installed))
            result.warnings.push_back(
                {"W1143",
                 "Only nearby switches keep their routes to the hosts behind a switch that does not answer: longer "
                 "ones could deadlock.",
                 "Those hosts are back once that switch answers. W1101 says where it is."});
        result.transition = plan_transition(topology, installed, routes);
        result.routes = std::make_shared<const Routes>(std::move(routes));
        return;
    }
}

void PlanningJob::allow_for_frozen_switches() {
    const Routes& routes = *(*plan)->routes;
    std::erase_if(frozen, [&](SwitchId id) { return routes.tables[id] == installed[id]; });
    if (frozen.empty()) return;
    Routes mixed = routes;
    for (const SwitchId id : frozen) mixed.tables[id] = installed[id];
    mixed.turns = nullptr;
    // With one cable in use, a switch carries only its own traffic once the routes have moved.
    std::erase_if(frozen, [this](SwitchId id) { return cables_in_use(topology, id) <= 1; });
    if (!frozen.empty()) {
        const Verdict verdict = verify(topology, mixed, unseen.turns_in(topology, mixed));
        frozen_tables_loop = std::ranges::find_first_of(frozen, unread) != frozen.end() || verdict.looping_routes > 0 ||
                             (!verdict.credit_loop.empty() && (*plan)->verdict.passed());
    }
    // The waves must be safe without the writes that those switches will not take.
    if (!frozen_tables_loop) (*plan)->transition = plan_transition(topology, installed, mixed);
}

}  // namespace weft::sm
