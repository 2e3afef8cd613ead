#include "health/memory/cable_verdicts.hpp"

#include "health/wording.hpp"
#include "store/packing.hpp"

namespace weft::health {
namespace {

constexpr Duration failing_for = 1h;  // as long as the thresholds look back
constexpr Duration flapping_for = 5min;
// A host that boots loses its link a few times. That is over as soon as the manager trusts the cable again.
constexpr unsigned losses_beyond_a_boot = 5;

struct StoredVerdict {
    bool is_failing = false;
    Guid node, far_node;
    PortNum port, far_port;
    bool port_holds_errors = false;

    MSGPACK_DEFINE(is_failing, node, far_node, port, far_port, port_holds_errors)
};

std::uint64_t bit_errors(const perf::PortCounters& port) {
    return port.total(wire::Counter::symbol_errors) + port.total(wire::Counter::receive_errors);
}

// Those two counters have 16 bits, and Weft itself clears one that is three quarters full.
bool holds_its_errors(const perf::PortCounters& port) {
    return bit_errors(port) > 0 && bit_errors(port) < UINT16_MAX / 2 && port.outside_resets == 0;
}

bool is_mended(const CableVerdicts::Verdict& verdict, const perf::PortCounters* port) {
    if (port == nullptr || !port->has_totals() || port->is_over_threshold()) return false;
    return verdict.is_confirmed || port->cleared_at > verdict.noted ||
           (verdict.port_holds_errors && port->read_at > verdict.noted && bit_errors(*port) == 0);
}

}  // namespace

CableVerdicts::CableVerdicts(const std::vector<store::Record>& records, Instant now) {
    for (const store::Record& record : records)
        if (const auto stored = store::unpack<StoredVerdict>(record.value))
            verdicts_[{stored->is_failing ? Fault::failing : Fault::flapping, {stored->node, stored->port}}] = {
                .far = {stored->far_node, stored->far_port},
                .port_holds_errors = stored->port_holds_errors,
                .noted = std::max(now - 1min, Instant{}),  // the counters may have been read just before
                .until = now + (stored->is_failing ? failing_for : flapping_for)};
}

bool CableVerdicts::follow(const ManagerStatus& status, const std::shared_ptr<const perf::Report>& counters,
                           Instant now) {
    const Topology& topology = *status.snapshot->topology;
    const std::vector<store::Record> before = records();
    if (std::exchange(followed_, counters) != counters) note_errors(topology, *counters, now);
    for (const FlappingCable& cable : status.flapping_cables) {
        const PortRef end = port_at(topology, cable.end);
        if (!end || !topology[end].peer) continue;
        const PortRef first = first_end(topology, end);
        Verdict& verdict = verdicts_[{Fault::flapping, place_of(topology, first)}];
        verdict.far = place_of(topology, topology[first].peer);
        verdict.until = std::max(verdict.until, cable.losses >= losses_beyond_a_boot ? now + flapping_for : now);
    }
    std::erase_if(verdicts_, [&](const auto& entry) {
        const auto& [fault, place] = entry.first;
        const PortRef end = port_at(topology, place), far = end ? topology[end].peer : PortRef{};
        return now > entry.second.until || (far && place_of(topology, far) != entry.second.far) ||
               (fault == Fault::failing && is_mended(entry.second, counters->find(place.node, place.port)));
    });
    return records() != before;
}

void CableVerdicts::note_errors(const Topology& topology, const perf::Report& counters, Instant now) {
    for (const auto& [guid, node] : counters.nodes)
        for (const PortNum number : node->ports.ids()) {
            const perf::PortCounters& port = node->ports[number];
            const PortRef end = port.is_over_threshold() ? port_at(topology, {guid, number}) : PortRef{};
            if (!end || !topology[end].peer) continue;
            verdicts_[{Fault::failing, {guid, number}}] = {place_of(topology, topology[end].peer),
                                                           holds_its_errors(port), true, now, now + failing_for};
        }
}

std::vector<store::Record> CableVerdicts::records() const {
    std::vector<store::Record> all;
    for (const auto& [key, verdict] : verdicts_) {
        const auto [fault, end] = key;
        const StoredVerdict stored{fault == Fault::failing,  end.node, verdict.far.node, end.port, verdict.far.port,
                                   verdict.port_holds_errors};
        all.push_back(
            {fmt::format("{} {}", stored.is_failing ? "failing" : "flapping", key_of(end)), store::pack(stored)});
    }
    return all;
}

}  // namespace weft::health
