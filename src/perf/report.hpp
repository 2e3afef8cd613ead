// What the performance manager knows after a sweep.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <memory>

#include "base/ids.hpp"
#include "base/indexed.hpp"
#include "base/shared.hpp"
#include "base/time.hpp"
#include "wire/counter.hpp"

namespace weft::perf {

using wire::Counter;

// One port's error counts. They are kept apart, since most ports never count an error.
struct Errors {
    std::array<std::uint64_t, wire::error_counter_count> totals{};
    // Without the errors that the port held at its first reading, whose age is unknown.
    std::array<std::uint32_t, wire::error_counter_count> last_hour{};
    std::array<std::uint32_t, wire::error_counter_count> last_sweep{};
    std::uint16_t over_threshold = 0;  // a bit for each counter
};

// Per second, between the last two readings. All 0 if the last sweep did not read the port.
struct Rates {
    float transmit_bytes = 0, receive_bytes = 0;
    float transmit_packets = 0, receive_packets = 0;
    float transmit_wait = 0;  // ticks
};

enum class Reading : std::uint8_t {
    none,     // the last sweep did not ask: the link is down, or it is a base port 0
    good,     //
    silent,   // no answer
    refused,  // an error status, nonsense, or a redirection that cannot be followed
};

struct PortCounters {
    // Since the port's counters were last cleared before Weft first read them. It never falls, but for clear_totals().
    [[nodiscard]] std::uint64_t total(Counter counter) const {
        const std::size_t index = wire::index_of(counter);
        if (!wire::counts_errors(counter)) return traffic[index - wire::error_counter_count];
        return errors ? errors->totals[index] : 0;
    }
    // 0 unless it counts errors.
    [[nodiscard]] std::uint32_t last_hour(Counter counter) const {
        return errors && wire::counts_errors(counter) ? errors->last_hour[wire::index_of(counter)] : 0;
    }
    [[nodiscard]] bool is_over_threshold(Counter counter) const {
        return errors && (errors->over_threshold & wire::bit_of(counter)) != 0;
    }
    [[nodiscard]] bool is_over_threshold() const { return errors && errors->over_threshold != 0; }
    // Whether the port keeps this counter at all. False for all until it has been read.
    [[nodiscard]] bool has(Counter counter) const { return (kept & wire::bit_of(counter)) != 0; }
    [[nodiscard]] bool has_totals() const { return kept != 0; }
    // It has been found at its limit, so its total is too low.
    [[nodiscard]] bool has_saturated(Counter counter) const { return (saturated & wire::bit_of(counter)) != 0; }

    std::array<std::uint64_t, wire::counter_count - wire::error_counter_count> traffic{};  // read through total()
    std::shared_ptr<const Errors> errors;                                                  // null if there were none
    Instant read_at;                                                                       // of the last good reading
    Instant cleared_at;  // when its errors were last forgotten: by an order, or a reset on a replugged cable
    Rates rates;
    std::uint32_t kept = 0, saturated = 0;  // a bit for each counter
    std::uint16_t outside_resets = 0;       // how often another tool, or a restart, has cleared counters
    Lid redirected_to;                      // none if the port's own agent answers
    Reading reading = Reading::none;
    bool extended = false;   // data and packets are counted in 64 bits
    bool has_rates = false;  // the last sweep read it, and not for the first time
};

struct NodeCounters {
    Indexed<PortNum, PortCounters> ports;  // as Node::ports
};

struct SweepStatistics {
    Instant finished;
    Duration duration{};
    Duration yielded{};                                // the part of it in which the manager was at work
    std::uint64_t ports = 0, silent = 0, refused = 0;  // ports asked, and those of them that gave no reading
    std::uint64_t packets = 0, timeouts = 0, clears = 0;
};

// It never changes, so any thread may read it. Nodes are keyed by GUID: look names and cables up in a Snapshot.
struct Report {
    // Null unless that port has been asked at some time.
    [[nodiscard]] const PortCounters* find(Guid node, PortNum port) const {
        const auto found = nodes.find(node);
        if (found == nodes.end() || !found->second->ports.has(port)) return nullptr;
        const PortCounters& counters = found->second->ports[port];
        return counters.has_totals() || counters.reading != Reading::none ? &counters : nullptr;
    }

    bool enabled = false;
    std::chrono::seconds interval{};
    std::uint64_t sweeps = 0;  // complete ones
    SweepStatistics last_sweep;
    std::uint64_t packets = 0, timeouts = 0;                // in all sweeps
    absl::flat_hash_map<Guid, Shared<NodeCounters>> nodes;  // absent ones too
};

}  // namespace weft::perf
