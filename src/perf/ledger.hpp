// Nothing outside perf/ includes this.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "config/config.hpp"
#include "perf/report.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

struct PortKey {
    Guid node;
    PortNum port;

    // For a ThrottledLog.
    [[nodiscard]] std::uint64_t subject() const { return node.value() ^ std::uint64_t{port.value()} << 56; }
    friend auto operator<=>(const PortKey&, const PortKey&) = default;
};

using CounterValues = std::array<std::uint64_t, wire::counter_count>;

// What a port's counters held, as the wire counts.
struct Sighting {
    wire::CounterSources sources;
    CounterValues values{};
    Instant time;

    // Whether the port could have counted its way here from `earlier`.
    [[nodiscard]] bool follows(const Sighting& earlier) const;
};

// Turns sightings into totals, rates and errors per hour.
class Ledger {
public:
    // Each mask has a bit for each counter.
    struct Entry {
        std::uint32_t nearly_full = 0;
        std::uint32_t newly_saturated = 0;
        std::uint64_t waited = 0;
        bool was_reset = false;  // by another tool, or a restart
    };

    explicit Ledger(const PerformanceOptions& options) : options_(options) {}

    // A sweep names each node before it enters anything for it, and ends by closing.
    void expect(Guid node, std::size_t ports, Instant now);
    void close_sweep(Instant now);

    // None unless the last sweep read the port, from these sources.
    [[nodiscard]] std::optional<CounterValues> last_good_reading(PortKey key, wire::CounterSources sources) const;
    // False if it would count as a reset, as a fault of the cable, or as more than any link can carry.
    [[nodiscard]] bool is_ordinary(PortKey key, const Sighting& sighting) const;
    Entry enter(PortKey key, const Sighting& sighting, Lid redirected_to);
    void enter_failure(PortKey key, Reading reading);
    // Until the port is next seen, a fall in these is our own doing.
    void begin_clear(PortKey key, std::uint32_t counters);
    void end_clear(PortKey key, const Sighting& afterwards);

    // Sets whether the port has a link, and returns whether it had one in the sweep before.
    bool exchange_linked(PortKey key, bool linked);

    void clear_totals();
    void forget_if(const std::function<bool(Guid, Instant last_present)>& is_unwanted);
    void copy_to(Report& report) const;

private:
    using ErrorCounts = std::array<std::uint32_t, wire::error_counter_count>;
    struct Burst {
        Instant began;
        ErrorCounts counts{};
    };
    // Most ports need neither part.
    struct Exceptions {
        std::optional<CounterValues> last;  // where that is not what the totals say
        std::vector<Burst> bursts;          // of the last hour
    };
    struct Memory {
        std::unique_ptr<Exceptions> exceptions;
        std::uint32_t extended = 0, clearing = 0;
        bool entered = false;  // in this sweep
        bool linked = false;

        Exceptions& excepted();
    };
    struct Account {
        Shared<NodeCounters> counters;
        Indexed<PortNum, Memory> ports;
        Instant last_present;
    };

    static CounterValues last_values(const PortCounters& port, const Memory& memory);
    static void remember(const PortCounters& port, Memory& memory, const CounterValues& values);
    void count_errors(PortCounters& port, Memory& memory, const CounterValues& rises, bool are_recent,
                      Instant now) const;
    void pass_over(PortCounters& port, Memory& memory, Reading reading, Instant now) const;

    const PerformanceOptions& options_;
    absl::flat_hash_map<Guid, Account> accounts_;
};

}  // namespace weft::perf
