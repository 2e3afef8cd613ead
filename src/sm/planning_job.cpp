#include "sm/planning_job.hpp"

#include <algorithm>

namespace weft {
namespace {

std::vector<SwitchId> frozen_switches(const Context& context) {
    const Topology& topology = context.fabric.topology;
    std::vector<SwitchId> frozen;
    for (const Target target : context.quarantine.faulty()) {
        const SwitchId id = topology[target.via].switch_id;
        if (id && target.exit == management_port && topology[id].present) frozen.push_back(id);
    }
    return frozen;
}

std::size_t cables_in_use(const Topology& topology, SwitchId id) {
    return std::ranges::count_if(topology.node_of(id).ports, [&](const Port& port) {
        return port.peer && !port.held_out && !topology[port.peer.node].is_aggregation_node();
    });
}

}  // namespace

PlanningJob::PlanningJob(const Context& context, std::shared_ptr<Planner> shared_planner, bool afresh)
    : planner(std::move(shared_planner)),
      topology(context.fabric.topology),
      installed(context.fabric.installed),
      frozen(frozen_switches(context)) {
    const FabricState& fabric = context.fabric;
    if (afresh) new_options = context.config->routing;
    for (const SwitchId id : frozen)
        if (installed[id].block_count() == 0 && fabric.switch_info(id).linear_top != Lid{} && fabric.is_live(id) &&
            topology[id].node != fabric.own.node)
            unread.push_back(id);
}

void PlanningJob::run() {
    if (new_options) planner->set_options(*new_options);
    plan = planner->plan(topology, installed);
    if (!*plan) return;
    const Routes& routes = *(*plan)->routes;
    std::erase_if(frozen, [&](SwitchId id) { return routes.tables[id] == installed[id]; });
    if (frozen.empty()) return;
    Routes mixed = routes;
    for (const SwitchId id : frozen) mixed.tables[id] = installed[id];
    mixed.turns = nullptr;
    // With one cable in use, a switch carries only its own traffic once the routes have moved.
    std::erase_if(frozen, [this](SwitchId id) { return cables_in_use(topology, id) <= 1; });
    if (!frozen.empty()) {
        const Verdict verdict = verify(topology, mixed);
        frozen_tables_loop = std::ranges::find_first_of(frozen, unread) != frozen.end() || verdict.looping_routes > 0 ||
                             (!verdict.credit_loop.empty() && (*plan)->verdict.passed());
    }
    // The waves must be safe without the writes that those switches will not take.
    if (!frozen_tables_loop) (*plan)->transition = plan_transition(topology, installed, mixed);
}

}  // namespace weft
