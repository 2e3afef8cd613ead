// The results of the offline commands (route, verify, plan) as plain data, so that one computation serves both the text
// and the JSON report.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "verify/traffic.hpp"
#include "verify/verifier.hpp"

namespace weft::cli {

class Stopwatch {
public:
    [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

struct FabricSize {
    std::size_t switches = 0, hosts = 0, switch_cables = 0;  // of those that are present
};
FabricSize size_of(const Topology& topology);

// One routing, verified and measured.
struct Assessment {
    std::string engine, method;  // empty for tables from a file
    double seconds = 0;          // to route and verify
    Verdict verdict;
    LinkLoads loads;
    Bandwidth bandwidth;
    Diagnostics warnings;
};
Assessment assess(const Topology& topology, const Routes& routes, Verdict verdict, double seconds = 0);

// One engine's row in `weft route --compare`.
struct EngineResult {
    std::string engine;
    std::optional<Assessment> assessment;
    std::string refusal;  // if there is no assessment
};

// The result of `weft verify`, on LFTs that any manager may have made.
struct TableCheck {
    Assessment assessment;
    Verdict host_verdict;  // over the routes between hosts alone
    std::size_t tables = 0;
    bool passed = false;
};

struct TableChanges {
    std::size_t switches = 0, blocks = 0, entries = 0;
};
TableChanges count_changes(const Topology& topology, const Routes& before, const Routes& after);

// What `weft plan --without` takes away.
struct Loss {
    std::vector<std::string> removed;
    std::vector<EndPortId> cut_off;  // hosts outside the connected part that keeps the most
};

// The result of `weft plan`: what the loss of some cables and switches would do.
struct LossForecast : Loss {
    Assessment before, after;
    std::string kind;  // "repaired", "fresh", "rebalanced" or "unchanged"
    TableChanges changed;
    std::size_t waves = 0;
};

// The result of `weft plan` with jobs. The shares are of the link rate, before and after the manager is told.
struct JobForecast {
    struct Shares {
        double ring_before = 0, ring = 0, shift_before = 0, shift = 0;
    };
    struct OfJob : Shares {
        std::string id;
        std::size_t ports = 0;
    };

    Loss loss;
    std::size_t running = 0;  // jobs that run beside these
    std::vector<OfJob> jobs;
    Shares mean;  // over their ports
    std::size_t changed_entries = 0;
    Diagnostics warnings;
};

struct Reporter {
    void (*routing)(const Topology&, const Assessment&);
    void (*comparison)(const Topology&, const std::vector<EngineResult>&);
    void (*table_check)(const Topology&, const TableCheck&);
    void (*forecast)(const Topology& before, const LossForecast&);
    void (*job_forecast)(const Topology&, const JobForecast&);
};

// Each prints to standard output.
Reporter text_reporter();
Reporter json_reporter();
inline Reporter reporter(bool json) { return json ? json_reporter() : text_reporter(); }

}  // namespace weft::cli
