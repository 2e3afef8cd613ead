#include "apps/weft/demo/jobs.hpp"

#include <random>

#include "apps/weft/command.hpp"
#include "base/alarm.hpp"
#include "verify/job_traffic.hpp"

namespace weft::cli {
namespace {

constexpr std::size_t demo_job_count = 4, longest_run_of_hosts = 7;

std::vector<double> rings_on(const Snapshot& snapshot, const std::vector<DemoJob>& jobs) {
    const Hosts hosts(*snapshot.topology);
    std::vector<JobPorts> ports;
    ports.reserve(jobs.size());
    for (const DemoJob& job : jobs) ports.push_back(find_job_ports(*snapshot.topology, hosts, job.hosts));
    return measure_rings(*snapshot.topology, snapshot.routes->tables, ports);
}

}  // namespace

std::vector<DemoJob> scattered_jobs(const Topology& topology) {
    std::vector<DemoJob> jobs(demo_job_count);
    std::minstd_rand chance(demo_job_count);
    const Hosts hosts(topology);
    std::size_t job = 0, left_in_run = 0;
    for (const Host& host : hosts.all()) {
        if (!host.is_named) continue;
        if (left_in_run == 0) {
            job = chance() % jobs.size();
            left_in_run = 1 + (chance() % longest_run_of_hosts);
        }
        jobs[job].hosts.push_back(host.name);
        --left_in_run;
    }
    std::erase_if(jobs, [](const DemoJob& each) { return each.hosts.size() < 2; });
    for (std::size_t index = 0; index < jobs.size(); ++index) jobs[index].id = fmt::to_string(index + 1);
    return jobs;
}

Task<bool> start_jobs(EventLoop& loop, Manager& manager, std::vector<DemoJob>& jobs) {
    const std::vector<double> before = rings_on(*manager.status().snapshot, jobs);
    for (const DemoJob& job : jobs) {
        const auto outcome = std::make_shared<std::optional<OrderOutcome>>();
        const OrderNote note{.by = "the demo",
                             .time = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())};
        manager.order_job({job.id, Job{job.hosts, note}},
                          [outcome](OrderOutcome given) { *outcome = std::move(given); });
        while (!outcome->has_value()) co_await sleep_for(loop, 10ms);
        if (const OrderOutcome& answer = outcome->value(); !answer) {
            report({answer.error()});
            co_return false;
        }
    }
    const std::vector<double> after = rings_on(*manager.status().snapshot, jobs);
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        jobs[index].ring_before = before[index];
        jobs[index].ring = after[index];
    }
    co_return true;
}

}  // namespace weft::cli
