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
    std::uint64_t cable_errors = 0, other_errors = 0;                 // since the sweep before; see blames_cable()
};

// The recent sweeps, bounded by age and by size. It opens nothing until it is used.
class History {
public:
    // It writes on `disk`. Destroy it with that loop at rest.
    History(EventLoop& disk, const Log& log);
    History(const History&) = delete;
    History& operator=(const History&) = delete;
    ~History();

    // Before any other call. Without this, it is kept in memory.
    void keep_in(const std::filesystem::path& folder);

    // These are for any thread.
    void record(std::shared_ptr<const Report> report, const PerformanceOptions& options, WallTime time);
    // Oldest first, for each sweep that read the port. It reads the file, so it blocks.
    [[nodiscard]] std::vector<Sample> samples(Guid node, PortNum port, WallTime since = {}) const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft::perf
