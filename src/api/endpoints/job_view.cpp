// GET /v1/job: the cables that the routes of a job or a host list use, what is wrong with them, what their counters
// said meanwhile, and which other jobs use them too.
#include <cmath>

#include "api/endpoints/jobs.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "jobs/link_use.hpp"
#include "perf/history.hpp"
#include "verify/job_traffic.hpp"

namespace weft::api {
namespace {

// Up to so many routes, all are followed. Beyond that, each destination keeps a least number of sources.
constexpr std::size_t most_routes_followed = 4'000'000, least_sources = 64;
constexpr std::size_t most_sharers_of_a_cable = 8, most_sharers_listed = 50, most_job_findings = 50;

std::size_t sources_for_each_of(std::size_t ports) {
    return std::max(least_sources, most_routes_followed / std::max<std::size_t>(ports, 1));
}

struct UsedCable {
    Cable cable;
    // By direction: from `cable.from`, and toward it.
    std::array<unsigned, 2> ring_flows{}, all_ring_flows{};
    std::size_t sharer_count = 0;
    std::vector<std::string> shared_with;
    std::optional<double> load, peak_load, wait;
    std::optional<std::uint64_t> errors;

    [[nodiscard]] auto concern() const {
        return std::tuple(cable.state != LinkState::up, errors.value_or(0), wait.value_or(0),
                          std::ranges::max(ring_flows) > 0 ? std::ranges::max(all_ring_flows) : 0,
                          peak_load.value_or(0), sharer_count);
    }
};

// The cables of one job, which may be found by either end.
class UsedCables {
public:
    explicit UsedCables(const View& view) : view_(view) {}

    void add(PortRef end) {
        if (places_.contains(end)) return;
        const Cable cable = view_.cable_at(end);
        places_[cable.from] = {all.size(), 0};
        if (cable.to) places_[cable.to] = {all.size(), 1};
        all.push_back({cable});
    }
    // The cable and the direction of that link. The cable is null if it is not among these.
    std::pair<UsedCable*, std::size_t> find(SwitchPort exit) {
        const auto found = places_.find(view_.topology.port_of(exit));
        if (found == places_.end()) return {nullptr, 0};
        return {&all[found->second.first], found->second.second};
    }
    [[nodiscard]] bool has(PortRef end) const { return places_.contains(end); }

    std::vector<UsedCable> all;

private:
    const View& view_;
    absl::flat_hash_map<PortRef, std::pair<std::size_t, std::size_t>> places_;
};

// What is asked about: a running job, or hosts that may be no job.
struct JobSubject {
    Json fields;
    std::vector<std::string> hosts;
    std::optional<health::WallTime> started;
    std::string id;
};

JobSubject job_subject(const Call& call, const View& view, const Hosts& hosts) {
    const std::string name = call.text(call.has("id") ? "id" : "name");
    if (const auto found = view.status.jobs->find(name); found != view.status.jobs->end())
        return {job_json(name, *found->second, *view.status.config), found->second->hosts, found->second->note.time,
                name};
    const std::vector<std::string> names = call.has("id") ? std::vector<std::string>() : job_hosts_in(name);
    if (std::ranges::none_of(names, [&](const std::string& each) { return hosts.named(each) != nullptr; }))
        throw Refused{404,
                      {"E8506", fmt::format("no job \"{}\" is running, and no host has that name.", abridged(name)),
                       "`weft jobs` lists them. For one that has ended, give its hosts, with --since and --until."}};
    Json fields{{"id", nullptr}, {"hosts", compress_in_order(names)}, {"host_count", names.size()}};
    return {std::move(fields), names};
}

// Its hosts' own cables, also those that are down.
void add_host_cables(const View& view, const Hosts& hosts, const JobSubject& subject, UsedCables& cables) {
    for (const std::string& name : subject.hosts)
        if (const Host* host = hosts.named(name))
            for (const EndPortId rail : host->rails) {
                const EndPort& port = view.topology[rail];
                cables.add(port.attachment ? view.topology.port_of(port.attachment) : port.at);
            }
}

// Returns the jobs that share cables, with how many, the most first.
std::vector<std::pair<std::size_t, std::string>> mark_sharers(const RunningJobs& running, const JobSubject& subject,
                                                              jobs::LinkUse& use, UsedCables& cables) {
    std::size_t ports = 0;
    for (const JobPorts& job : running.ports) ports += job.port_count();
    std::vector<std::pair<std::size_t, std::string>> sharers;
    for (std::size_t index = 0; index < running.ids.size(); ++index) {
        if (running.ids[index] == subject.id) continue;
        absl::flat_hash_set<UsedCable*> shared;
        for (const SwitchPort exit : use.of_all_pairs(running.ports[index], sources_for_each_of(ports)).exits)
            if (UsedCable* cable = cables.find(exit).first; cable != nullptr && shared.insert(cable).second)
                if (cable->sharer_count++ < most_sharers_of_a_cable) cable->shared_with.push_back(running.ids[index]);
        if (!shared.empty()) sharers.emplace_back(shared.size(), running.ids[index]);
    }
    std::ranges::stable_sort(sharers, std::greater{}, [](const auto& each) { return each.first; });
    return sharers;
}

// The subject first, and then the jobs that send at the same time. A host list stands in for the jobs on its hosts.
std::vector<JobPorts> rings_at_once(const RunningJobs& running, const JobSubject& subject, const JobPorts& own) {
    absl::flat_hash_set<EndPortId> taken;
    if (subject.id.empty())
        for (const std::vector<EndPortId>& rail : own.rails) taken.insert(rail.begin(), rail.end());
    const auto is_taken = [&](const std::vector<EndPortId>& rail) {
        return std::ranges::any_of(rail, [&](EndPortId port) { return taken.contains(port); });
    };
    std::vector<JobPorts> rings{own};
    for (std::size_t index = 0; index < running.ids.size(); ++index)
        if (running.ids[index] != subject.id && std::ranges::none_of(running.ports[index].rails, is_taken))
            rings.push_back(running.ports[index]);
    return rings;
}

void count_ring_flows(const std::vector<JobPorts>& rings, const jobs::LinkUse& use, UsedCables& cables) {
    for (const JobPorts& ring : rings)
        for (const SwitchPort exit : use.of_ring(ring))
            if (const auto [cable, direction] = cables.find(exit); cable != nullptr) {
                ++cable->all_ring_flows.at(direction);
                if (&ring == &rings.front()) ++cable->ring_flows.at(direction);
            }
}

const char* why_no_sweeps(const View& view) {
    if (!view.report->enabled) return "The counters are off, so load and waits are not known. Run `weft counters on`.";
    if (view.status.config->performance.history_age == 0h) return "No history is kept: perfmgr_history_hours is 0.";
    return "The history holds no sweep of that time. `weft counters sweep` makes one now.";
}

// Returns the field `counters`.
Json add_history(const Call& call, const View& view, health::WallTime since, UsedCables& cables) {
    perf::Period period;
    const auto summary_at = [&](PortRef end) -> perf::Summary& {
        return period.ports[view.topology[end.node].guid][end.port];
    };
    for (const UsedCable& used : cables.all)
        for (const PortRef end : {used.cable.from, used.cable.to})
            if (end) summary_at(end) = {};
    call.sources.history.sum_up(period, since, call.time("until").value_or(health::WallTime::max()));

    for (UsedCable& used : cables.all)
        for (const PortRef end : {used.cable.from, used.cable.to}) {
            const perf::Summary summary = end ? summary_at(end) : perf::Summary{};
            if (summary.samples == 0) continue;
            const LinkRate rate = used.cable.link.rate;
            used.load = std::max(used.load.value_or(0), load_of(summary.transmit_bytes, rate));
            used.peak_load = std::max(used.peak_load.value_or(0), load_of(summary.peak_transmit_bytes, rate));
            used.wait = std::max(used.wait.value_or(0), std::round(summary.transmit_wait));
            used.errors = used.errors.value_or(0) + summary.cable_errors;
        }
    const bool has_sweeps = period.sweeps > 0;
    return {{"sweeps", period.sweeps},
            {"first", has_sweeps ? Json(time_text(period.first)) : Json()},
            {"last", has_sweeps ? Json(time_text(period.last)) : Json()},
            {"reason", has_sweeps ? Json() : Json(why_no_sweeps(view))}};
}

// Those on its hosts, its cables and its switches, and on cables between its switches that its routes have left.
Json findings_of_job(const health::Report& report, const View& view, const Hosts& hosts, const JobSubject& subject,
                     const UsedCables& cables) {
    absl::flat_hash_set<std::string> names;
    for (const std::string& name : subject.hosts) {
        const Host* host = hosts.named(name);
        names.insert(lower_case(host != nullptr ? host->name : name));
    }
    absl::flat_hash_set<Guid> nodes;
    for (const UsedCable& used : cables.all)
        for (const PortRef end : {used.cable.from, used.cable.to})
            if (end) nodes.insert(view.topology[end.node].guid);
    const auto is_passed = [&](const health::Affected& place) { return nodes.contains(place.node); };
    const auto is_used = [&](const health::Affected& place) {
        return is_passed(place) &&
               (place.port == no_port || cables.has({view.topology.find_node(place.node), place.port}));
    };
    const auto is_own = [&](const std::string& host) { return names.contains(lower_case(host)); };

    Json found = Json::array();
    for (const health::Finding& finding : report.findings->all)
        if (found.size() < most_job_findings && finding.grade != health::Grade::accepted &&
            (std::ranges::any_of(finding.hosts, is_own) || std::ranges::any_of(finding.nodes, is_used) ||
             (finding.nodes.size() > 1 && std::ranges::all_of(finding.nodes, is_passed))))
            found.push_back(finding_json(finding));
    return found;
}

Json used_cable_json(const View& view, const UsedCable& used) {
    // Of the direction in which its own ring fares worse.
    const auto crowd = [&](std::size_t way) {
        return std::pair(used.ring_flows.at(way) > 0, used.all_ring_flows.at(way));
    };
    const std::size_t worse = crowd(1) > crowd(0) ? 1 : 0;
    return {{"from", end_json(view, used.cable.from)},
            {"to", end_json(view, used.cable.to)},
            {"state", name_of(used.cable.state)},
            {"ring_flows", used.ring_flows.at(worse)},
            {"all_ring_flows", used.all_ring_flows.at(worse)},
            {"load", or_null(used.load)},
            {"peak_load", or_null(used.peak_load)},
            {"wait_per_second", or_null(used.wait)},
            {"errors", or_null(used.errors)},
            {"sharer_count", used.sharer_count},
            {"shared_with", used.shared_with}};
}

}  // namespace

Response get_job(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    const Lfts& tables = view->snapshot.routes->tables;
    const RunningJobs running(*view);
    const JobSubject subject = job_subject(call, *view, running.hosts);
    const JobPorts own = find_job_ports(topology, running.hosts, subject.hosts);
    const auto an_hour_ago = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - 1h);
    const health::WallTime since = call.time("since").value_or(subject.started.value_or(an_hour_ago));

    jobs::LinkUse use(topology, tables);
    UsedCables cables(*view);
    add_host_cables(*view, running.hosts, subject, cables);
    const jobs::LinkUse::Links links = use.of_all_pairs(own, sources_for_each_of(own.port_count()));
    for (const SwitchPort exit : links.exits) cables.add(std::min(topology.port_of(exit), topology[exit].peer));
    const std::vector<JobPorts> rings = rings_at_once(running, subject, own);
    count_ring_flows(rings, use, cables);
    auto sharers = mark_sharers(running, subject, use, cables);

    Json head = subject.fields;
    std::vector<std::string> missing = own.unknown;
    missing.insert(missing.end(), own.absent.begin(), own.absent.end());
    head["missing"] = missing.empty() ? Json() : Json(compress_in_order(missing));
    head["ring"] = ring_json(own, measure_rings(topology, tables, rings).front());
    head["refusal"] = why_jobs_are_not_routed(view->status);
    head["sampled"] = links.is_sampled;
    head["counters"] = add_history(call, *view, since, cables);
    head["findings"] = findings_of_job(*call.health(), *view, running.hosts, subject, cables);
    head["sharer_count"] = sharers.size();
    sharers.resize(std::min(sharers.size(), most_sharers_listed));
    head["sharers"] =
        array_of(sharers, [](const auto& each) { return Json{{"id", each.second}, {"cables", each.first}}; });
    std::ranges::stable_sort(cables.all, std::greater{}, &UsedCable::concern);
    return listing(
        call, "cables", std::move(cables.all), [view](const UsedCable& used) { return used_cable_json(*view, used); },
        std::move(head));
}

}  // namespace weft::api
