#include "health/host_health.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/host_list.hpp"
#include "health/kinds.hpp"
#include "health/wording.hpp"

namespace weft::health {
namespace {

bool is_in_service(const Survey& survey, const Host& host) {
    return std::ranges::any_of(host.rails, [&](EndPortId id) {
        return survey.cable_at(survey.known->topology[id].at).state != LinkState::unused;
    });
}

void add_errors(std::optional<std::uint64_t>& sum, std::optional<std::uint64_t> more) {
    if (more) sum = sum.value_or(0) + *more;
}

Rail rail_at(const Report& report, PortRef at) {
    const Survey& survey = *report.survey;
    const Topology& whole = survey.known->topology;
    Rail rail{at, survey.cable_at(at)};
    if (rail.cable.has_link) rail.rate = (*survey.snapshot->topology)[survey.live(at)].link.rate;
    for (const PortRef end : {at, whole[at].peer})
        if (end) add_errors(rail.errors_per_hour, cable_errors(*report.counters, place_of(whole, end)));
    return rail;
}

std::string line_for(const HostHealth& host) {
    const std::string rails = fmt::format("{} of {} up", host.rails_up, counted(host.rails_expected, "rail"));
    if (host.is_well) return fmt::format("{}: OK, {} at {}", host.name, rails, host.slowest.value_or(LinkRate{}));
    // The worst comes first, and of planned work, what it has taken down before the order itself.
    if (host.findings.empty()) return fmt::format("{}: FAIL, {}", host.name, rails);
    const Finding& worst = *host.findings.front();
    return fmt::format("{}: FAIL, {}: {} {}", host.name, rails, worst.code, abridged(worst.text, 200));
}

}  // namespace

std::optional<std::uint64_t> cable_errors(const perf::Report& counters, GuidPort end) {
    const perf::PortCounters* read = counters.find(end.node, end.port);
    if (read == nullptr || !read->has_totals()) return std::nullopt;
    std::uint64_t sum = 0;
    for (const wire::CounterName& each : wire::counters)
        if (read->errors && wire::blames_cable(each.counter)) sum += read->last_hour(each.counter);
    return sum;
}

const Host* find_host(const Report& report, std::string_view name) {
    const KnownFabric& known = *report.survey->known;
    const Host* host = known.hosts.named(name);
    if (const Guid guid = parse_guid(trimmed(name)); host == nullptr && guid) {
        const Topology& live = *report.survey->snapshot->topology;
        const EndPortId port = live.find_end_port(guid);
        host = known.hosts.of(known.topology.find_node(port ? live.node_of(port).guid : guid));
    }
    if (host == nullptr) {
        const auto all = known.hosts.all();
        const auto found =
            std::ranges::find_if(all, [&](const Host& each) { return !each.is_named && each.name == name; });
        if (found != all.end()) host = &*found;
    }
    return host != nullptr && is_in_service(*report.survey, *host) ? host : nullptr;
}

std::vector<const Host*> all_hosts(const Report& report) {
    std::vector<const Host*> hosts;
    for (const Host& host : report.survey->known->hosts.all())
        if (is_in_service(*report.survey, host)) hosts.push_back(&host);
    return hosts;
}

HostHealth health_of(const Report& report, const Host& host) {
    HostHealth health{.name = printable(host.name)};
    for (const EndPortId id : host.rails) {
        const Rail rail = rail_at(report, report.survey->known->topology[id].at);
        if (rail.cable.state == LinkState::unused) continue;
        health.rails.push_back(rail);
        health.is_well = health.is_well && rail.cable.state == LinkState::up;
        health.rails_up += rail.cable.has_link && rail.cable.state != LinkState::inactive;
        add_errors(health.errors_per_hour, rail.errors_per_hour);
        if (rail.rate && (!health.slowest || rail.rate->megabits() < health.slowest->megabits()))
            health.slowest = rail.rate;
    }
    health.rails_expected = health.rails.size();
    if (const auto found = report.findings->by_host.find(health.name); found != report.findings->by_host.end())
        for (const std::size_t at : found->second) {
            const Finding& finding = report.findings->all[at];
            health.findings.push_back(&finding);
            if (finding.grade != Grade::accepted)
                health.rails_expected = std::max(health.rails_expected, finding.usual_rails);
            health.is_well = health.is_well && !finding.is_fault() && finding.code != kinds::faulty_device.code.text();
        }
    health.is_well = health.is_well && health.rails_up == health.rails_expected;
    health.summary = line_for(health);
    return health;
}

}  // namespace weft::health
