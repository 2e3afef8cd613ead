// Which cables fail or flap. A new master knows neither the last hour's errors nor the last minutes' losses of link, so
// the verdicts are in the journal, and stand until the cable is seen to be mended or their time is up.
#pragma once

#include <map>

#include "perf/report.hpp"
#include "snapshot/status.hpp"

namespace weft::health {

class CableVerdicts {
public:
    enum class Fault : std::uint8_t { flapping, failing };
    struct Verdict {
        GuidPort far;
        // The port itself still holds the errors, so if it has none, someone has reset it.
        bool port_holds_errors = false;
        bool is_confirmed = false;  // by this manager's own counters
        Instant noted, until;
    };
    using Verdicts = std::map<std::pair<Fault, GuidPort>, Verdict>;

    CableVerdicts(const std::vector<store::Record>& records, Instant now);

    // The status must have a snapshot. Returns whether the records have changed.
    bool follow(const ManagerStatus& status, const std::shared_ptr<const perf::Report>& counters, Instant now);

    [[nodiscard]] const Verdicts& all() const { return verdicts_; }
    [[nodiscard]] std::vector<store::Record> records() const;

private:
    void note_errors(const Topology& topology, const perf::Report& counters, Instant now);

    Verdicts verdicts_;
    std::shared_ptr<const perf::Report> followed_;
};

}  // namespace weft::health
