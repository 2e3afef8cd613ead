// The rates and errors of each port in past counter sweeps, kept in counters.db so that they outlive the process.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "config/config.hpp"
#include "perf/report.hpp"

namespace weft::perf {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

// One port in one sweep. Numbers above 2,047 are kept to three digits.
struct Sample {
    WallTime time;
    double transmit_bytes = 0, receive_bytes = 0, transmit_wait = 0;  // per second
    std::uint64_t cable_errors = 0, other_errors = 0;                 // new since the sweep before
};

// One port over many sweeps.
struct Summary {
    void add(const Sample& sample);

    std::size_t samples = 0;
    double transmit_bytes = 0, transmit_wait = 0;  // the means, per second
    double peak_transmit_bytes = 0;
    std::uint64_t cable_errors = 0;
};

struct Period {
    std::size_t sweeps = 0;
    WallTime first, last;
    absl::flat_hash_map<Guid, absl::flat_hash_map<PortNum, Summary>> ports;
};

// It is bounded by age and by size, and opens no file until it is used.
class History {
public:
    // It writes on `disk`. That loop must not be running when this is destroyed.
    History(EventLoop& disk, const Log& log);
    ~History();

    // Call it before any other. Without it, the history is kept in memory.
    void keep_in(const std::filesystem::path& folder);

    // These are for any thread.
    void record(std::shared_ptr<const Report> report, const PerformanceOptions& options, WallTime time);
    // Oldest first, for each sweep that read the port. It reads the file, so it blocks.
    [[nodiscard]] std::vector<Sample> samples(Guid node, PortNum port, WallTime since = {}) const;
    // Sums up the sweeps between two times, for the ports that `period` has a place for. It reads each sweep once,
    // however many ports there are, and blocks too.
    void sum_up(Period& period, WallTime since, WallTime until) const;

private:
    class File;
    std::unique_ptr<File> file_;
};

}  // namespace weft::perf
