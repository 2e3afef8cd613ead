// What the visits of one term have found, and all that is said of it: in the log, in the status, and to an order.
#pragma once

#include <map>
#include <set>

#include "base/log.hpp"
#include "congestion/visit.hpp"
#include "fabric/topology.hpp"
#include "store/journal/journal.hpp"

namespace weft::congestion {

class Tally {
public:
    // The journal remembers which ports have been named as lacking the class, so that no later master repeats that.
    Tally(const Log& log, store::Journal& journal) : log_(log), warnings_(log), journal_(journal) {}

    // With `is_audit`, nothing was known to have changed since the port's last visit.
    void note(const Topology& topology, EndPortId port, VisitResult result, bool is_audit, Instant now);
    void forget(EndPortId port);
    void clear();

    void name_ports_without_class(const Topology& topology);
    void log_summary() const;

    [[nodiscard]] const std::map<EndPortId, VisitResult>& failures() const { return failures_; }
    [[nodiscard]] Diagnostics left_undone(const Topology& topology) const;
    [[nodiscard]] std::optional<Diagnostic> trouble(const Topology& topology) const;

private:
    [[nodiscard]] std::optional<Diagnostic> total_lack() const;

    const Log& log_;
    ThrottledLog warnings_;
    store::Journal& journal_;
    std::set<EndPortId> in_force_, without_class_;
    std::set<EndPortId> unnamed_;  // of those without the class
    std::map<EndPortId, VisitResult> failures_;
};

}  // namespace weft::congestion
