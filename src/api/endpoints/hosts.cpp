// Hosts and their rails. Every node of a cluster may ask for itself at once, so a question about named hosts is
// answered from the last report, and waits for no other thread.
#include "api/endpoints/virtual_ports.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "health/host_health.hpp"
#include "health/monitor.hpp"
#include "health/wording.hpp"

namespace weft::api {
namespace {

using SharedReport = std::shared_ptr<const health::Report>;

// Findings that may be out of date vouch for no host.
SharedReport trusted_report(const Call& call, bool may_be_prepared) {
    const auto is_trusted = [](const SharedReport& report) {
        return report && report->survey && report->status.subnet_is_up && health::sweeps(*report->status.config);
    };
    SharedReport report = may_be_prepared ? call.sources.health.latest() : nullptr;
    if (!is_trusted(report)) report = call.health();
    if (is_trusted(report)) return report;
    if (!report->survey || !report->status.subnet_is_up) throw no_survey(report->status);
    throw Refused{
        503, {"E7550", "sweeps are off, so nothing is known of hosts as they are now.", "Run `weft sweeping on`."}};
}

// If most switches are out of sight, it is more likely this manager that is cut off than all those hosts.
bool is_beyond_an_island(const health::Report& report, const Host& host) {
    const health::Survey& survey = *report.survey;
    const Topology& whole = survey.known->topology;
    const auto is_in_sight = [&](SwitchId id) {
        return id && health::is_on_fabric(*survey.snapshot->topology, survey.live_nodes[whole[id].node]);
    };
    for (const EndPortId rail : host.rails)
        if (const PortRef far = whole[whole[rail].at].peer; !far || is_in_sight(whole[far.node].switch_id))
            return false;
    std::size_t in_sight = 0;
    for (const SwitchId id : whole.switches()) in_sight += is_in_sight(id);
    return 2 * in_sight < whole.switches().size();
}

const Host* vouched_for(const health::Report& report, const Host* host) {
    if (!is_beyond_an_island(report, *host)) return host;
    throw Refused{
        503,
        {"E7551", fmt::format("this manager is cut off from most of the fabric, and from {}.", printable(host->name)),
         "Look at `weft status`, and at the uplinks of this manager's switch."}};
}

// A virtual port's GUID or LID names its host too.
const Host* find_any_host(const health::Report& report, const std::string& name) {
    if (const Host* host = find_host(report, name)) return host;
    const Snapshot& snapshot = *report.survey->snapshot;
    const VirtualPort* port = virtual_port_named(snapshot, name);
    return port != nullptr ? find_host(report, to_string((*snapshot.topology)[port->owner].guid)) : nullptr;
}

const Host* host_named(const health::Report& report, const std::string& name) {
    const Host* host = find_any_host(report, name);
    if (host == nullptr) throw no_such("host", name);
    return vouched_for(report, host);
}

std::vector<const Host*> hosts_listed(const health::Report& report, const std::string& list) {
    if (const Host* host = find_any_host(report, list)) return {vouched_for(report, host)};
    const auto names = expand_host_list(list);
    if (!names) throw Refused{400, names.error()};
    if (names->empty()) throw no_such("host", list);
    std::vector<const Host*> hosts;
    for (const std::string& name : *names) hosts.push_back(host_named(report, name));
    std::ranges::sort(hosts);
    hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
    return hosts;
}

Json rate_json(std::optional<LinkRate> rate) { return rate ? Json(to_string(*rate)) : Json(); }

Json host_json(const health::Report& report, const Host& host, bool in_detail) {
    const health::HostHealth health = health_of(report, host);
    const health::Survey& survey = *report.survey;
    std::size_t virtual_ports = 0;
    for (const health::Rail& rail : health.rails)
        virtual_ports += virtual_ports_at(*survey.snapshot, survey.live(rail.at)).size();
    Json object{{"name", health.name},
                {"well", health.is_well},
                {"summary", health.summary},
                {"rails_up", health.rails_up},
                {"rails_expected", health.rails_expected},
                {"slowest_rate", rate_json(health.slowest)},
                {"errors_per_hour", or_null(health.errors_per_hour)},
                {"virtual_port_count", virtual_ports}};
    if (!in_detail) return object;
    const Topology& whole = survey.known->topology;
    object["rails"] = array_of(health.rails, [&](const health::Rail& rail) {
        const PortRef peer = whole[rail.at].peer;
        return Json{{"at", end_json(health::affected(whole, rail.at))},
                    {"peer", peer ? end_json(health::affected(whole, peer)) : Json()},
                    {"state", name_of(rail.cable.state)},
                    {"rate", rate_json(rail.rate)},
                    {"errors_per_hour", or_null(rail.errors_per_hour)},
                    {"virtual_ports", virtual_ports_json(*survey.snapshot, survey.live(rail.at))}};
    });
    // A lost switch may name thousands of hosts, and each of them asks.
    object["findings"] = array_of(
        health.findings, [&](const health::Finding* finding) { return finding_json(*finding, {health.name}); });
    return object;
}

}  // namespace

Response get_hosts(const Call& call) {
    const bool only_troubled = call.flag("trouble").value_or(false), are_named = call.has("hosts");
    const SharedReport report = trusted_report(call, are_named);
    std::vector<const Host*> hosts = are_named ? hosts_listed(*report, call.text("hosts")) : all_hosts(*report);
    const auto is_well = [&](const Host* host) { return health_of(*report, *host).is_well; };
    if (only_troubled) std::erase_if(hosts, is_well);
    const std::size_t unwell = hosts.size() - std::ranges::count_if(hosts, is_well);
    return listing(call, "hosts", std::move(hosts),
                   [report, are_named](const Host* host) { return host_json(*report, *host, are_named); },
                   {{"unwell", unwell}});
}

Response get_host(const Call& call) {
    const SharedReport report = trusted_report(call, true);
    return answer_with(host_json(*report, *host_named(*report, call.text("name")), true));
}

}  // namespace weft::api
