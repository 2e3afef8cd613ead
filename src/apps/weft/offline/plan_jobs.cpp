#include "apps/weft/offline/plan_jobs.hpp"

#include "apps/weft/live/client.hpp"
#include "base/text.hpp"
#include "fabric/host_list.hpp"
#include "jobs/job_file.hpp"
#include "planner/job_planner.hpp"
#include "verify/job_traffic.hpp"

namespace weft::cli {
namespace {

std::shared_ptr<const JobRequest> request_of(std::string id, std::string_view list) {
    return std::make_shared<const JobRequest>(JobRequest{std::move(id), value_or_stop(expand_host_list(list))});
}

JobRequests running_jobs(const Invocation& invocation) {
    JobRequests running;
    if (!invocation.has("FABRIC"))
        for (const JsonValue& job : ask(invocation, {"/v1/jobs"})["jobs"].items())
            running.push_back(request_of(job["id"].raw(), job["hosts"].raw()));
    return running;
}

jobs::JobFile given_jobs(const Invocation& invocation, const Hosts& hosts) {
    jobs::JobFile given;
    if (const std::string path = invocation.text("--jobs"); invocation.has("--jobs"))
        given = value_or_stop(jobs::read_job_file(read_input(path, jobs::job_file_limit), path, hosts));
    if (invocation.has("--job"))
        for (const std::string& list : invocation.values.at("--job")) {
            given.jobs.push_back(request_of(fmt::format("#{}", given.jobs.size() + 1), list));
            if (std::ranges::none_of(given.jobs.back()->hosts,
                                     [&](const std::string& name) { return hosts.named(name) != nullptr; }))
                throw Stop{refuse({{"E8523", fmt::format("--job \"{}\" names no host of the fabric.", abridged(list)),
                                    "Give a host list. For a file of jobs, use --jobs."}})};
        }
    return given;
}

Plan plan_or_stop(Result<Plan> plan) {
    clear_progress();
    if (!plan) throw Stop{refuse({plan.error()}, Exit::found_trouble)};
    return *std::move(plan);
}

// One placement does a bounded amount of work, and a manager would go on with the rest.
Plan place_all(JobPlanner& planner, const Topology& topology, Plan plan, const JobRequests& jobs) {
    // Each round that finds the routes at rest finishes at least one job.
    constexpr std::size_t rounds_to_come_to_rest = 8;
    for (std::size_t round = 0; round < rounds_to_come_to_rest + jobs.size(); ++round) {
        plan = plan_or_stop(planner.place(topology, plan.routes->tables, jobs));
        if (plan.jobs && !planner.has_work_left()) break;
    }
    return plan;
}

void warn_of_missing_hosts(const JobRequest& job, const JobPorts& ports, Diagnostics& warnings) {
    std::vector<std::string> missing = ports.unknown;
    missing.insert(missing.end(), ports.absent.begin(), ports.absent.end());
    if (missing.empty()) return;
    warnings.push_back({"W8524",
                        fmt::format("Job {} is planned without {}: unknown, or with no working port.", job.id,
                                    abridged(compress_in_order(missing), 200)),
                        "Check the names. An ID at the start of a line needs a colon, unless it is a number."});
}

}  // namespace

JobForecast forecast_jobs(const Invocation& invocation, const RoutingJob& routed, const Topology& damaged) {
    const Hosts hosts(damaged);
    const jobs::JobFile given = given_jobs(invocation, hosts);
    JobRequests all = running_jobs(invocation);
    JobForecast forecast{.running = all.size(), .warnings = given.warnings};

    JobPlanner planner(routed.options);
    Plan before = plan_or_stop(planner.plan(routed.topology, routed.installed));
    forecast.warnings.insert(forecast.warnings.end(), before.warnings.begin(), before.warnings.end());
    if (invocation.has("--without")) before = plan_or_stop(planner.plan(damaged, before.routes->tables));
    if (!all.empty()) before = place_all(planner, damaged, before, all);
    all.insert(all.end(), given.jobs.begin(), given.jobs.end());
    const Plan after = place_all(planner, damaged, before, all);
    if (after.jobs && !after.jobs->refusal.empty())
        forecast.warnings.push_back({"W8525", fmt::format("No route is moved for jobs: {}.", after.jobs->refusal),
                                     "The manager would say the same, and keep the routes that it has."});
    forecast.changed_entries = count_changes(damaged, *before.routes, *after.routes).entries;

    std::vector<JobPorts> ports;
    ports.reserve(all.size());
    for (const auto& job : all) ports.push_back(find_job_ports(damaged, hosts, job->hosts));
    const Lfts &old_tables = before.routes->tables, &new_tables = after.routes->tables;
    const std::array shares{measure_rings(damaged, old_tables, ports), measure_rings(damaged, new_tables, ports),
                            measure_shifts(damaged, old_tables, ports), measure_shifts(damaged, new_tables, ports)};
    for (std::size_t index = forecast.running; index < all.size(); ++index) {
        const JobRequest& job = *all[index];
        warn_of_missing_hosts(job, ports[index], forecast.warnings);
        forecast.jobs.push_back({{shares[0][index], shares[1][index], shares[2][index], shares[3][index]},
                                 job.id,
                                 ports[index].port_count()});
    }
    const auto mean = [&](const std::vector<double>& each) {
        return mean_by_ports(std::span(each).subspan(forecast.running), std::span(ports).subspan(forecast.running));
    };
    forecast.mean = {mean(shares[0]), mean(shares[1]), mean(shares[2]), mean(shares[3])};
    return forecast;
}

}  // namespace weft::cli
