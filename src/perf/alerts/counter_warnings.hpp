// Logs what the counters show: ports that cannot be read, counters that are full, errors, congestion and slow links.
#pragma once

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "perf/totals/counter_totals.hpp"
#include "snapshot/snapshot.hpp"
#include "transport/engine/mad_request.hpp"

namespace weft::perf {

// "leaf07 port 12 (to spine01 port 3)"
std::string name_with_peer(const Topology& topology, PortRef at);

struct FailingPort {
    double excess = 0;  // its worst count of cable errors, as a multiple of that counter's threshold
    PortRef at;

    friend auto operator<=>(const FailingPort&, const FailingPort&) = default;
};

class CounterWarnings {
public:
    CounterWarnings(EventLoop& loop, const Log& log, const PerformanceOptions& options)
        : loop_(loop), log_(log), options_(options) {}

    // `clause` says what the agent does: "does not answer".
    void no_reading(const Snapshot& snapshot, PortRef at, std::string_view clause);
    // `clearing` is how the clear that followed the reading failed, if it did.
    void reading(const Snapshot& snapshot, PortRef at, const CounterTotals::Update& update, const Failure& clearing);
    // Returns the ports that are over a threshold that blames their cable, and are still counting.
    std::vector<FailingPort> sweep(const Snapshot& snapshot, const Report& report);

private:
    void warn(const Topology& topology, PortRef at, Diagnostic diagnostic);
    void errors(const Topology& topology, PortRef at, const Errors& errors);

    EventLoop& loop_;
    ThrottledLog log_;
    const PerformanceOptions& options_;
};

}  // namespace weft::perf
