#include "sm/master/pass_log.hpp"

#include "base/text.hpp"
#include "sm/master/cabling_events.hpp"

namespace weft::sm {
namespace {

std::string census(const Topology& topology) {
    std::size_t switches = 0, hosts = 0, others = 0, ends = 0;
    for (const EndPortId id : topology.end_ports())
        if (topology[id].present)
            ++(topology.node_of(id).is_switch() ? switches : topology.is_host(id) ? hosts : others);
    for (const NodeId node : topology.nodes())
        ends +=
            std::ranges::count_if(topology[node].ports, [](const Port& port) { return static_cast<bool>(port.peer); });
    return fmt::format("{}, {}, {}{}", counted(switches, "switch", "switches"), counted(hosts, "host port"),
                       others > 0 ? counted(others, "aggregation node") + ", " : "", counted(ends / 2, "cable"));
}

}  // namespace

std::string PassLog::verdict_and_cost() {
    last_duration_ = loop_.now() - began_;
    return fmt::format("{}. {}, {}.",
                       planning_.latest_plan()->verdict.passed()
                           ? "verified complete and free of credit loops"
                           : "NOT free of credit loops, as allow_credit_loops permits",
                       readable(last_duration_), counted(devices_.smps.counters().sent - smps_before_, "SMP"));
}

void PassLog::log_subnet_up() {
    // None of the bring-up counts as a change.
    reporter_.take_changes();
    planning_.take_plan_kind();
    lft_.take_moved_entries();
    logged_cabling_ = fabric_.topology;
    const Plan& plan = *planning_.latest_plan();
    reporter_.log.info("SUBNET UP: {}. Routing {}: engine {} ({}), {}", census(fabric_.topology),
                       plan.kind == PlanKind::adopted ? "adopted" : "computed", plan.routes->engine,
                       plan.routes->method, verdict_and_cost());
}

void PassLog::log_cabling() {
    if (logged_cabling_ && record_cabling_events(reporter_.log, *logged_cabling_, fabric_.topology, *wanted_.planned))
        logged_cabling_ = fabric_.topology;
}

void PassLog::log_changes() {
    const std::string changes = reporter_.take_changes();
    const std::size_t moved = lft_.take_moved_entries();
    if (changes.empty() && moved == 0) return;
    const PlanKind kind = planning_.take_plan_kind();
    // Jobs come and go all day, and their orders are logged.
    if (changes.empty() && kind == PlanKind::refined)
        return reporter_.log.debug("{} moved for jobs, {}", counted(moved, "entry", "entries"), verdict_and_cost());
    reporter_.log.info("Changed: {}. Routing {}, {} moved, {}", changes.empty() ? "only routes" : changes, kind,
                       counted(moved, "entry", "entries"), verdict_and_cost());
    change_times_.add(last_duration_);
}

}  // namespace weft::sm
