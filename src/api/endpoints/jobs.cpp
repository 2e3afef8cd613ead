// Starting, ending and listing jobs. A scheduler does the first two many times a second, so they wait for no report on
// the fabric's health, and leave it to the manager to log them.
#include "api/endpoints/jobs.hpp"

#include "api/endpoints/action.hpp"
#include "api/endpoints/body.hpp"
#include "api/endpoints/planned_work.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"
#include "fabric/host_list.hpp"
#include "jobs/time_limits.hpp"

namespace weft::api {
namespace {

using OrderKind = jobs::OrderTimes::Kind;

constexpr std::uint64_t latest_issue = std::uint64_t{1} << 53;
constexpr absl::Duration longest_time_limit = absl::Hours(24 * 3660);

std::string job_id_of(const Call& call) {
    std::string id = call.text("id");
    if (!id.empty() && id.size() <= Job::longest_id && id == printable(id) && id == trimmed(id)) return id;
    throw Refused{
        400,
        {"E8502", fmt::format("a job's ID cannot be \"{}\".", abridged(id)),
         fmt::format("Give up to {} bytes of printable text, with no blank at either end.", Job::longest_id)}};
}

std::chrono::seconds time_limit_in(const Body& body) {
    const std::optional<std::string> text = body.text("time_limit");
    if (!text) return 0s;
    // As an age, which rules out dates and times of day. A bare number is minutes to Slurm and seconds to others.
    const absl::Time end = absl::UnixEpoch() + 2 * longest_time_limit;
    const auto begin = parse_typed_time("time_limit", *text + " ago", end, absl::UTCTimeZone());
    if (begin && text->find('-') == std::string::npos && end - *begin >= absl::Seconds(1) &&
        end - *begin <= longest_time_limit)
        return absl::ToChronoSeconds(absl::Ceil(end - *begin, absl::Seconds(1)));
    throw Refused{400,
                  {"E8503", fmt::format("the time limit cannot be \"{}\".", abridged(*text)),
                   "Give it with its unit, as in 90m, 1h30m or 2d: at least a second, and at most ten years."}};
}

// False if it was not given, since a later order has overtaken it.
bool give_job_order(const Call& call, Action& action, JobOrder order) {
    const auto issued = call.number("issued", 0, latest_issue);
    bool is_in_time = true;
    action.order([&](ManagerControl& manager, const OrderCompletion& done) {
        const std::scoped_lock turn(call.state.ordering_jobs);
        is_in_time = !issued || call.state.job_order_times.admit(
                                    order.id, order.start ? OrderKind::start : OrderKind::end,
                                    std::chrono::milliseconds(*issued), std::chrono::steady_clock::now());
        if (is_in_time)
            manager.order_job(std::move(order), done);
        else
            done({Done{}});
    });
    return is_in_time;
}

Response overtaken(const Action& action, const std::string& id) {
    return action.done(fmt::format("A later order for job {} came first, so nothing was done.", id));
}

std::size_t count_ring_flows_of(const JobPorts& ports) {
    std::size_t flows = 0;
    for_each_flow(ports, 1, [&](EndPortId, EndPortId) { ++flows; });
    return flows;
}

std::string ring_in_words(const JobRouting& placed, std::size_t index) {
    if (count_ring_flows_of(placed.ports[index]) == 0) return "It sends nothing over the fabric.";
    const std::string now = fmt::format("{:.0f}%", 100 * placed.rings[index]);
    const std::string before = fmt::format("{:.0f}%", 100 * placed.rings_before[index]);
    return fmt::format("By a model of flows, its ring gets {} of the link rate{}.", now,
                       now == before ? "" : fmt::format(", against {} on routes that know of no jobs", before));
}

}  // namespace

std::vector<std::string> job_hosts_in(std::string_view list) {
    auto names = expand_host_list(list);
    if (!names) throw Refused{400, names.error()};
    const auto is_no_name = [](const std::string& name) {
        return name.size() > Job::longest_host_name || name != printable(name);
    };
    if (const auto wrong = std::ranges::find_if(*names, is_no_name); wrong != names->end())
        throw Refused{400,
                      {"E8504", fmt::format("no host can be named \"{}\".", abridged(*wrong)),
                       fmt::format("Give up to {} bytes of printable text.", Job::longest_host_name)}};
    if (!names->empty() && names->size() <= Job::most_hosts) return *std::move(names);
    throw Refused{400,
                  {"E8505", fmt::format("a job cannot have {}.", counted(names->size(), "host")),
                   fmt::format("Name at least one, and at most {}.", fmt::group_digits(Job::most_hosts))}};
}

Json job_json(const std::string& id, const Job& job, const Config& config) {
    const std::chrono::seconds limit = jobs::time_limit_of(job, config);
    return {{"id", id},
            {"hosts", compress_in_order(job.hosts)},
            {"host_count", job.hosts.size()},
            {"started", time_text(job.note.time)},
            {"by", job.note.by},
            {"time_limit_seconds", limit > 0s ? Json(limit.count()) : Json()}};
}

Json ring_json(const JobPorts& ports, double share) {
    return {{"flows", count_ring_flows_of(ports)}, {"share", share}};
}

Json why_jobs_are_not_routed(const ManagerStatus& status) {
    const bool is_refused = status.plan && status.plan->jobs && !status.plan->jobs->refusal.empty();
    return is_refused ? Json(fmt::format("No route is moved for jobs: {}.", status.plan->jobs->refusal)) : Json();
}

RunningJobs::RunningJobs(const View& view) : hosts(view.topology) {
    for (const auto& [id, job] : *view.status.jobs) {
        ids.push_back(id);
        ports.push_back(find_job_ports(view.topology, hosts, job->hosts));
    }
}

Response post_job(const Call& call) {
    const std::string id = job_id_of(call);
    const Body body(call.request.body, "hosts time_limit");
    const std::optional<std::string> list = body.text("hosts");
    if (!list) throw Body::wrong("hosts", "names with commas, or a Slurm host list");
    Job job{job_hosts_in(*list), note_of(call), time_limit_in(body)};
    const std::string started = fmt::format("Job {} runs on {}.", id, counted(job.hosts.size(), "host"));

    Action action(call, "start job " + id, Severity::debug);
    if (!give_job_order(call, action, {id, std::move(job)})) return overtaken(action, id);
    const ManagerStatus status = call.status();
    const JobRouting none;
    const JobRouting& placed = status.plan && status.plan->jobs ? *status.plan->jobs : none;
    const auto found = std::ranges::find(placed.requests, id, &JobRequest::id);
    if (found == placed.requests.end()) return action.done(started);
    const std::size_t index = found - placed.requests.begin();
    return action.done(fmt::format("{} {}", started, ring_in_words(placed, index)), {},
                       {{"ring", ring_json(placed.ports[index], placed.rings[index])}});
}

Response delete_job(const Call& call) {
    const std::string id = job_id_of(call);
    Action action(call, "end job " + id, Severity::debug);
    const bool was_running = call.status().jobs->contains(id);
    // Also for one that is not running: its start may be on its way to the manager.
    if (!give_job_order(call, action, {id})) return overtaken(action, id);
    return action.done(fmt::format("Job {} {}.", id, was_running ? "has ended" : "is not running"));
}

Response get_jobs(const Call& call) {
    const auto status = std::make_shared<const ManagerStatus>(call.status());
    std::map<std::string_view, std::size_t> placed;
    if (status->plan && status->plan->jobs)
        for (std::size_t index = 0; const auto& request : status->plan->jobs->requests) placed[request->id] = index++;

    using Row = std::pair<const Jobs::value_type*, std::optional<std::size_t>>;
    std::vector<Row> rows;
    for (const auto& entry : *status->jobs)
        rows.emplace_back(&entry, placed.contains(entry.first) ? std::optional(placed[entry.first]) : std::nullopt);
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return row.first->second->note.time; });
    const auto a_job = [status](const Row& row) {
        const auto& [entry, index] = row;
        Json object = job_json(entry->first, *entry->second, *status->config);
        object["ring"] =
            index ? ring_json(status->plan->jobs->ports[*index], status->plan->jobs->rings[*index]) : Json();
        return object;
    };
    return listing(call, "jobs", std::move(rows), a_job, Json::object({{"refusal", why_jobs_are_not_routed(*status)}}));
}

}  // namespace weft::api
