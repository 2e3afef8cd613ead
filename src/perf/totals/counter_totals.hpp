// A port's counters are narrow, stop at their limit, and may be cleared by anyone. This turns their readings into
// totals that never fall, rates, and errors per hour.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "config/config.hpp"
#include "fabric/topology.hpp"
#include "perf/report.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

// Unlike a PortRef, it still means the same port after a new discovery.
struct PortKey {
    Guid node;
    PortNum port;

    static PortKey of(const Topology& topology, PortRef at) { return {topology[at.node].guid, at.port}; }

    // A number by which a ThrottledLog tells ports apart.
    [[nodiscard]] std::uint64_t subject() const { return node.value() ^ std::uint64_t{port.value()} << 56; }
    friend auto operator<=>(const PortKey&, const PortKey&) = default;
};

using CounterValues = std::array<std::uint64_t, wire::counter_count>;

// What a port's counters held at one moment. Data is in words of 4 bytes, as on the wire.
struct RawCounters {
    wire::CounterSources sources;
    CounterValues values{};
    Instant time;

    // Whether the port could have counted its way here from `earlier`.
    [[nodiscard]] bool follows(const RawCounters& earlier) const;
};

class CounterTotals {
public:
    // What one reading has shown. Each mask has a bit for each counter.
    struct Update {
        std::uint32_t nearly_full = 0;
        std::uint32_t newly_saturated = 0;
        std::uint64_t waited = 0;  // the rise of PortXmitWait
        bool was_reset = false;    // by another tool, or a restart
    };

    explicit CounterTotals(const PerformanceOptions& options) : options_(options) {}

    // A sweep calls expect() for each node before it adds anything for that node, and close_sweep() at its end.
    void expect(Guid node, std::size_t ports, Instant now);
    void close_sweep(Instant now);

    // None unless the last sweep read the port, from these sources.
    [[nodiscard]] std::optional<CounterValues> last_good_reading(PortKey key, wire::CounterSources sources) const;
    // False if it would count as a reset, as a fault of the cable, or as more than any link can carry.
    [[nodiscard]] bool is_ordinary(PortKey key, const RawCounters& raw) const;
    Update add_reading(PortKey key, const RawCounters& raw, Lid redirected_to);
    void add_failure(PortKey key, Reading reading);
    // Until the port is next read, a fall in these counters is not counted as a reset by someone else.
    void begin_clear(PortKey key, std::uint32_t counters);
    void end_clear(PortKey key, const RawCounters& afterwards);

    // Sets whether the port has a link, and returns whether it had one in the sweep before.
    bool exchange_linked(PortKey key, bool linked);

    // Call it before a reading, with the counts of the port's PortRecord.
    void note_link(PortKey key, std::uint8_t trainings, std::uint8_t ordered_downs);

    // The port's next reading is followed by a clear of all its counters, and of its totals.
    void ask_to_clear(PortKey key) { to_clear_.insert(key); }
    [[nodiscard]] bool is_to_clear(PortKey key) const { return to_clear_.contains(key); }
    // If that has not happened, this clears the totals alone, and returns false.
    bool end_asking_to_clear(PortKey key, Instant now);

    void clear_totals(Instant now);
    void forget_if(const std::function<bool(Guid, Instant last_present)>& is_unwanted);
    void copy_to(Report& report) const;

private:
    struct ErrorBucket {
        Instant began;
        std::array<std::uint32_t, wire::error_counter_count> counts{};
    };
    // Kept apart, since most ports need neither.
    struct Extras {
        std::optional<CounterValues> last;  // the last reading, if it differs from the totals
        std::vector<ErrorBucket> buckets;   // the errors of the last hour
    };
    struct PortNotes {
        std::unique_ptr<Extras> extras;
        std::uint32_t extended = 0;  // a bit for each counter that is read from PortCountersExtended
        std::uint32_t clearing = 0;  // and for each that is being cleared
        bool was_asked = false;      // in this sweep
        bool linked = false;
        std::uint8_t trainings = 0, ordered_downs = 0;  // as last noted
        std::uint8_t excused_downs = 0;                 // ordered since the last reading
        bool has_retrained = false;                     // since the last reading
        bool was_replugged = false, was_reset = false;  // since it last counted errors on a steady link

        Extras& make_extras();
    };
    struct NodeNotes {
        Shared<NodeCounters> counters;
        Indexed<PortNum, PortNotes> ports;
        Instant last_present;
    };

    static CounterValues last_values(const PortCounters& port, const PortNotes& notes);
    static void remember(const PortCounters& port, PortNotes& notes, const CounterValues& values);
    static void clear_port(PortCounters& port, PortNotes& notes, Instant now);
    static void forgive_if_mended(PortCounters& port, PortNotes& notes, const CounterValues& rises, std::uint32_t reset,
                                  Instant now);
    void count_errors(PortCounters& port, PortNotes& notes, const CounterValues& rises, bool are_recent,
                      Instant now) const;
    void mark_unread(PortCounters& port, PortNotes& notes, Reading reading, Instant now) const;

    const PerformanceOptions& options_;
    absl::flat_hash_map<Guid, NodeNotes> nodes_;
    std::set<PortKey> to_clear_;
};

}  // namespace weft::perf
