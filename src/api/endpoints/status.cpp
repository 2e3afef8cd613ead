// What any manager says of itself, a standby too: its status with a summary of the fabric, and the API's description.
#include "api/endpoints/planned_work.hpp"
#include "base/text.hpp"
#include "perf/performance_manager.hpp"

namespace weft::api {
namespace {

Json counts_json(const FabricCounts& counts) {
    Json object{{"switches", counts.switches},
                {"hosts", counts.hosts},
                {"cables", counts.linked_cables},
                {"virtual_ports", counts.virtual_ports}};
    for (std::size_t state = 1; state < counts.cables.size(); ++state)
        if (link_state_names[state] != "up") object[std::string(link_state_names[state])] = counts.cables[state];
    return object;
}

Json health_json(const health::Report& report) {
    constexpr std::size_t most_of_a_kind = 20;
    Json object{{"verdict", name_of(report.verdict())}, {"summary", report.summary()}};
    for (std::size_t grade = 0; grade < health::grade_names.size(); ++grade)
        object[std::string(health::grade_names.at(grade))] = report.findings->counts.at(grade);
    std::map<std::pair<health::Grade, std::string_view>, std::size_t> listed;
    Json& findings = object["findings"] = Json::array();
    for (const health::Finding& finding : report.findings->all)
        if (++listed[{finding.grade, finding.code}] <= most_of_a_kind) findings.push_back(finding_json(finding));
    return object;
}

Json routing_json(const Config& config, const Plan& plan) {
    return {{"asked", config.routing.engines},          {"engine", plan.routes->engine},
            {"method", printable(plan.routes->method)}, {"reasons", array_of(plan.routes->warnings, diagnostic_json)},
            {"last_plan", to_string(plan.kind)},        {"verified", plan.verdict.passed()},
            {"lanes", plan.routes->vls->count}};
}

Json managers_json(const ManagerStatus& status) {
    return array_of(status.managers, [&](const KnownManager& each) {
        return Json{{"node", printable(each.node)},      {"guid", to_string(each.port)},
                    {"priority", each.priority},         {"state", to_string(each.state)},
                    {"stands_aside", each.stands_aside}, {"is_this_one", &each == status.managers.data()}};
    });
}

Json peer_json(const PeerStatus& peer) {
    return {{"url", peer.url},
            {"node", peer.port ? Json(printable(peer.node)) : Json()},
            {"guid", peer.port ? Json(to_string(peer.port)) : Json()},
            {"state", peer.state ? Json(to_string(*peer.state)) : Json()},
            {"in_step", peer.is_in_step}};
}

Json sweeps_json(const perf::Report& report) {
    const perf::SweepStatistics& last = report.last_sweep;
    return {{"enabled", report.enabled}, {"interval_seconds", report.interval.count()},
            {"sweeps", report.sweeps},   {"last_sweep_seconds", in_seconds(last.duration)},
            {"ports", last.ports},       {"silent_ports", last.silent + last.refused}};
}

}  // namespace

Response get_status(const Call& call) {
    const auto health = call.health();
    const ManagerStatus& status = health->status;
    const Config& config = *status.config;
    const auto report = call.sources.counters.report();
    const bool runs_fabric = status.state == wire::SmState::master && status.snapshot;
    const std::uint8_t log_flags = call.sources.log_flags ? call.sources.log_flags() : config.log_flags;
    const Scheduler::Counters& smps = status.all_smps;
    Json fates;
    for (const auto& [fate, count] : request_fates(call.sources)) fates[fate] = count;
    const Json planned = planned_work_json(status);
    return answer_with(
        {{"version", version()},
         {"state", to_string(status.state)},
         {"health", health_json(*health)},
         {"subnet_up", status.subnet_is_up},
         {"settled", status.settled},
         {"uptime_seconds", in_seconds(std::chrono::steady_clock::now() - call.state.started)},
         {"priority", config.priority},
         {"sweeping", health::sweeps(config)},
         {"log_level", (log_flags & 0x3C) != 0   ? "debug"
                       : (log_flags & 0x02) != 0 ? "info"
                       : (log_flags & 0x01) != 0 ? "warning"
                                                 : "none"},
         {"managers", managers_json(status)},
         {"master_url", status.master_url.empty() ? Json() : Json(printable(status.master_url))},
         {"peers", array_of(status.peers, peer_json)},
         {"fabric", runs_fabric ? counts_json(View(*health).counts()) : Json()},
         {"troubles", array_of(status.troubles, diagnostic_json)},
         {"faulty_devices", status.faulty.size()},
         {"routing", runs_fabric && status.plan ? routing_json(config, *status.plan) : Json()},
         {"drains", planned["drains"]},
         {"disabled_ports", planned["disabled_ports"]},
         {"maintenance", planned["maintenance"]},
         {"changes", status.changes.count},
         {"last_change_seconds", in_seconds(status.last_pass)},
         {"smps", {{"sent", smps.sent}, {"sets", smps.sets}, {"timeouts", smps.timeouts}, {"nonsense", smps.nonsense}}},
         {"administration", fates},
         {"counters", sweeps_json(*report)}});
}

Response get_description(const Call& /*call*/) { return {.body = std::string(description())}; }

}  // namespace weft::api
