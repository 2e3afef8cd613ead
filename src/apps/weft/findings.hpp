// What the offline commands find out, before it is put as text or as JSON.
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

struct Census {
    std::size_t switches = 0, hosts = 0, trunks = 0;  // of what is present; a trunk joins two switches
};
Census take_census(const Topology& topology);

struct Assessment {
    std::string engine, method;  // empty for tables from a file
    double seconds = 0;          // to route and verify
    Verdict verdict;
    LinkLoads loads;
    Bandwidth bandwidth;
    Diagnostics warnings;
};
Assessment assess(const Topology& topology, const Routes& routes, Verdict verdict, double seconds = 0);

// One engine's place in a comparison.
struct Contender {
    std::string engine;
    std::optional<Assessment> assessment;
    std::string refusal;  // if there is no assessment
};

// Someone else's tables.
struct Audit {
    Assessment assessment;
    Verdict host_verdict;  // over the routes between hosts alone
    std::size_t tables = 0;
    bool passed = false;
};

// What the loss of some cables and switches would do.
struct Outlook {
    std::vector<std::string> removed;
    std::vector<EndPortId> cut_off;  // hosts outside the piece that keeps the most
    Assessment before, after;
    std::string kind;  // of the plan
    std::size_t changed_switches = 0, changed_blocks = 0, changed_entries = 0, waves = 0;
};

struct Reporter {
    void (*routing)(const Topology&, const Assessment&);
    void (*comparison)(const Topology&, const std::vector<Contender>&);
    void (*audit)(const Topology&, const Audit&);
    void (*outlook)(const Topology& before, const Outlook&);
};

// Each prints to standard output.
Reporter text_reporter();
Reporter json_reporter();
inline Reporter reporter(bool json) { return json ? json_reporter() : text_reporter(); }

}  // namespace weft::cli
