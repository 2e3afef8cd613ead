// Nothing outside perf/ includes this.
#pragma once

#include <functional>
#include <map>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "perf/ledger.hpp"
#include "snapshot/snapshot.hpp"
#include "store/storage.hpp"
#include "transport/request.hpp"

namespace weft::perf {

// Says what the counters show, and has a failing cable drained.
class Findings {
public:
    // Takes what went wrong with a drain, on the loop's thread.
    using Outcome = std::function<void(const Diagnostics&)>;
    using DrainOrder = std::function<void(Drain, Outcome)>;

    Findings(EventLoop& loop, const Log& log, const PerformanceOptions& options, DrainOrder drain)
        : loop_(loop), warnings_(log), options_(options), drain_(std::move(drain)) {}

    void no_reading(const Snapshot& snapshot, PortRef at, std::string_view clause);
    // `clearing` is how the clear that followed it failed, if so.
    void reading(const Snapshot& snapshot, PortRef at, const Ledger::Entry& entry, const Failure& clearing);
    void sweep(const Snapshot& snapshot, const Report& report);

private:
    void warn(const Topology& topology, PortRef at, Diagnostic diagnostic);
    void errors(const Topology& topology, PortRef at, const Errors& errors);
    void drain_one_of(const Topology& topology, std::vector<std::pair<double, PortRef>> failing);
    void order_drain(const Topology& topology, PortRef end);
    void report_undrained(PortKey end, std::string_view name, std::string_view reason);
    std::size_t count_drained(const Topology& topology);

    EventLoop& loop_;
    ThrottledLog warnings_;
    const PerformanceOptions& options_;
    DrainOrder drain_;
    bool awaits_drain_ = false;
    std::map<PortKey, Instant> drained_;  // when each was asked for, by the lesser end of the cable
};

}  // namespace weft::perf
