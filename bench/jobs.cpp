// Jobs among 11,664 hosts, on real threads: how long a start and an end take, and what jobs do to a repair.
#include <benchmark/benchmark.h>

#include <random>

#include "running_daemon.hpp"

namespace weft {
namespace {

// Runs of `run` neighbouring hosts, chosen at random, in name order.
Job scattered_job(std::size_t size, std::size_t run, std::mt19937& random) {
    std::set<std::size_t> hosts;
    while (hosts.size() < size)
        for (std::size_t host = random() % (RunningDaemon::hosts - run), left = run; left > 0 && hosts.size() < size;
             --left)
            hosts.insert(host++);
    Job job;
    for (const std::size_t host : hosts) job.hosts.push_back(fmt::format("node{:05}", host));
    return job;
}

// Until the switches hold the routes and the disk holds the order.
double seconds_for(const JobOrder& order) {
    std::promise<bool> is_done;
    const auto began = std::chrono::steady_clock::now();
    running_daemon().manager().order_job(order, [&](const OrderOutcome& outcome) { is_done.set_value(bool(outcome)); });
    if (!is_done.get_future().get()) throw std::runtime_error("an order for a job has failed");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

void start_other_jobs(std::int64_t count, std::mt19937& random) {
    for (std::int64_t id = 0; id < count; ++id) seconds_for({std::to_string(id), scattered_job(1024, 6, random)});
}

void end_other_jobs(std::int64_t count) {
    for (std::int64_t id = 0; id < count; ++id) seconds_for({std::to_string(id)});
}

// The arguments are the length of the job's runs, and how many other jobs are running.
void start_1024_hosts(benchmark::State& state) {
    RunningDaemon& daemon = running_daemon();
    std::mt19937 random(1);
    start_other_jobs(state.range(1), random);
    const auto add = [&](const char* name, double value) {
        state.counters[name].flags = benchmark::Counter::kAvgIterations;
        state.counters[name].value += value;
    };
    for ([[maybe_unused]] auto round : state) {
        const std::uint64_t smps = daemon.status().smps.sent;
        state.SetIterationTime(seconds_for({"timed", scattered_job(1024, state.range(0), random)}));
        add("smps", static_cast<double>(daemon.status().smps.sent - smps));
        add("end_ms", 1000 * seconds_for({"timed"}));
    }
    end_other_jobs(state.range(1));
}
BENCHMARK(start_1024_hosts)
    ->Args({1024, 0})
    ->Args({6, 0})
    ->Args({1, 0})
    ->Args({6, 7})
    ->Iterations(5)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

void repair_among_jobs(benchmark::State& state) {
    std::mt19937 random(1);
    start_other_jobs(state.range(), random);
    for ([[maybe_unused]] auto round : state)
        state.SetIterationTime(std::chrono::duration<double>(running_daemon().repair([] {})).count());
    end_other_jobs(state.range());
}
BENCHMARK(repair_among_jobs)->Arg(0)->Arg(8)->Iterations(5)->UseManualTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
