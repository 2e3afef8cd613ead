#include "perf/ledger.hpp"

#include <algorithm>
#include <cmath>

namespace weft::perf {
namespace {

using wire::error_counter_count;

constexpr Duration burst_length = 5min;
// In words, above the fastest link that there is.
constexpr double most_per_second = 0x1p37;

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }
bool has_bit(std::uint32_t mask, std::size_t index) { return (mask >> index & 1) != 0; }
bool is_possible(std::uint64_t rise, Duration within) {
    return static_cast<double>(rise) <= most_per_second * (seconds_of(within) + 1);
}

std::uint64_t unit_of(std::size_t index) {
    return index == index_of(Counter::transmit_bytes) || index == index_of(Counter::receive_bytes) ? 4 : 1;
}

std::uint64_t limit_of(const Sighting& sighting, std::size_t index) {
    return has_bit(sighting.sources.extended, index) ? UINT64_MAX : wire::port_counters.fields[index].limit();
}

// These stop at their limit, and so never go backwards.
void add_to(std::uint64_t& total, std::uint64_t rise, std::uint64_t unit = 1) {
    total = rise > (UINT64_MAX - total) / unit ? UINT64_MAX : total + (rise * unit);
}
void add_to(std::uint32_t& count, std::uint64_t rise) { count += std::min<std::uint64_t>(rise, UINT32_MAX - count); }

CounterValues values_in_totals(const PortCounters& port) {
    CounterValues values{};
    if (port.errors) std::ranges::copy(port.errors->totals, values.begin());
    std::ranges::copy(port.traffic, values.begin() + error_counter_count);
    for (const Counter data : {Counter::transmit_bytes, Counter::receive_bytes})
        values[index_of(data)] /= unit_of(index_of(data));
    return values;
}

// Traffic goes on at its pace, so its counters must also last until the next sweep. Errors give no such warning.
bool is_nearly_full(std::size_t index, std::uint64_t value, std::uint64_t limit, std::uint64_t recent_rise) {
    return value >= limit - (limit / 4) || (index >= error_counter_count && recent_rise >= limit - value);
}

Rates rates_of(const CounterValues& rises, Duration elapsed) {
    const double seconds = seconds_of(elapsed);
    if (seconds <= 0) return {};
    const auto rate = [&](Counter counter) {
        const std::size_t index = index_of(counter);
        return static_cast<float>(static_cast<double>(rises[index]) * static_cast<double>(unit_of(index)) / seconds);
    };
    return {rate(Counter::transmit_bytes), rate(Counter::receive_bytes), rate(Counter::transmit_packets),
            rate(Counter::receive_packets), rate(Counter::transmit_wait)};
}

}  // namespace

bool Sighting::follows(const Sighting& earlier) const {
    for (std::size_t index = 0; index < values.size(); ++index)
        if (values[index] < earlier.values[index] ||
            !is_possible(values[index] - earlier.values[index], time - earlier.time))
            return false;
    return true;
}

Ledger::Exceptions& Ledger::Memory::excepted() {
    if (!exceptions) exceptions = std::make_unique<Exceptions>();
    return *exceptions;
}

CounterValues Ledger::last_values(const PortCounters& port, const Memory& memory) {
    return memory.exceptions && memory.exceptions->last ? *memory.exceptions->last : values_in_totals(port);
}

void Ledger::remember(const PortCounters& port, Memory& memory, const CounterValues& values) {
    if (memory.exceptions || values != values_in_totals(port)) memory.excepted().last = values;
}

void Ledger::expect(Guid node, std::size_t ports, Instant now) {
    Account& account = accounts_[node];
    account.last_present = now;
    if (account.ports.size() >= ports) return;
    account.ports.resize(ports);
    account.counters.edit().ports.resize(ports);
}

std::optional<CounterValues> Ledger::last_good_reading(PortKey key, wire::CounterSources sources) const {
    const Account& account = accounts_.at(key.node);
    const PortCounters& port = account.counters->ports[key.port];
    const Memory& memory = account.ports[key.port];
    if (port.reading != Reading::good || port.kept != sources.all() || memory.extended != sources.extended)
        return std::nullopt;
    return last_values(port, memory);
}

bool Ledger::is_ordinary(PortKey key, const Sighting& sighting) const {
    const Account& account = accounts_.at(key.node);
    const PortCounters& port = account.counters->ports[key.port];
    const Memory& memory = account.ports[key.port];
    const CounterValues last = last_values(port, memory);
    const Duration elapsed = port.has_totals() ? sighting.time - port.read_at : 24h;
    for (std::size_t index = 0; index < last.size(); ++index) {
        const std::uint64_t value = sighting.values[index];
        if (value == last[index]) continue;
        if (value < last[index] || blames_cable(wire::counters[index].counter) ||
            !is_possible(value - last[index], elapsed))
            return false;
    }
    return true;
}

Ledger::Entry Ledger::enter(PortKey key, const Sighting& sighting, Lid redirected_to) {
    Account& account = accounts_.at(key.node);
    PortCounters& port = account.counters.edit().ports[key.port];
    Memory& memory = account.ports[key.port];
    const CounterValues last = last_values(port, memory);
    const bool is_first = !port.has_totals();
    // A counter that is new, or now comes from the other attribute, has nothing to be compared with.
    const std::uint32_t comparable = is_first ? UINT32_MAX : port.kept & ~(memory.extended ^ sighting.sources.extended);

    Entry entry;
    CounterValues rises{};
    std::uint32_t fell = 0;
    for (std::size_t index = 0; index < rises.size(); ++index) {
        if (!has_bit(sighting.sources.all(), index)) continue;
        const std::uint64_t value = sighting.values[index], limit = limit_of(sighting, index);
        const std::uint32_t bit = 1U << index;
        if (has_bit(comparable, index)) {
            if (value < last[index]) fell |= bit;
            rises[index] = value < last[index] ? value : value - last[index];
            // More than a reset could have left: it is the reading before that was wrong.
            if (value < last[index] && !is_possible(value, sighting.time - port.read_at)) rises[index] = 0;
        }
        if (value == limit) entry.newly_saturated |= bit & ~port.saturated;
        if (is_nearly_full(index, value, limit, is_first ? 0 : rises[index])) entry.nearly_full |= bit;
        if (index >= error_counter_count)
            add_to(port.traffic[index - error_counter_count], rises[index], unit_of(index));
    }
    count_errors(port, memory, rises, !is_first, sighting.time);
    remember(port, memory, sighting.values);

    entry.was_reset = (fell & ~std::exchange(memory.clearing, 0)) != 0;
    if (entry.was_reset && port.outside_resets < UINT16_MAX) ++port.outside_resets;
    if (!is_first) entry.waited = rises[index_of(Counter::transmit_wait)];
    port.rates = is_first ? Rates{} : rates_of(rises, sighting.time - port.read_at);
    port.has_rates = !is_first;
    port.read_at = sighting.time;
    port.kept = sighting.sources.all();
    port.saturated |= entry.newly_saturated;
    port.redirected_to = redirected_to;
    port.reading = Reading::good;
    port.extended = sighting.sources.extended != 0;
    memory.extended = sighting.sources.extended;
    memory.entered = true;
    return entry;
}

void Ledger::count_errors(PortCounters& port, Memory& memory, const CounterValues& rises, bool are_recent,
                          Instant now) const {
    const bool rose = std::any_of(rises.begin(), rises.begin() + error_counter_count, std::identity{});
    if (!rose && (!memory.exceptions || memory.exceptions->bursts.empty())) return;

    Errors errors{.totals = port.errors ? port.errors->totals : Errors{}.totals};
    for (std::size_t index = 0; index < error_counter_count; ++index) add_to(errors.totals[index], rises[index]);
    std::vector<Burst>& bursts = memory.excepted().bursts;
    std::erase_if(bursts, [now](const Burst& burst) { return now - burst.began >= 1h; });
    if (rose && are_recent) {
        if (bursts.empty() || now - bursts.back().began >= burst_length) bursts.push_back({now});
        // What came over more than an hour is spread evenly over that time.
        const double share = std::min(1.0, seconds_of(1h) / seconds_of(now - port.read_at + 1ns));
        for (std::size_t index = 0; index < error_counter_count; ++index) {
            add_to(errors.last_sweep[index], rises[index]);
            add_to(bursts.back().counts[index], std::llround(errors.last_sweep[index] * share));
        }
    }
    for (std::size_t index = 0; index < error_counter_count; ++index) {
        for (const Burst& burst : bursts) add_to(errors.last_hour[index], burst.counts[index]);
        const std::uint32_t threshold = options_.thresholds[index];
        if (threshold != 0 && errors.last_hour[index] > threshold) errors.over_threshold |= 1U << index;
    }
    port.errors = std::make_shared<const Errors>(errors);
}

void Ledger::pass_over(PortCounters& port, Memory& memory, Reading reading, Instant now) const {
    port.reading = reading;
    port.rates = {};
    port.has_rates = false;
    count_errors(port, memory, {}, false, now);
}

void Ledger::enter_failure(PortKey key, Reading reading) {
    Account& account = accounts_.at(key.node);
    PortCounters& port = account.counters.edit().ports[key.port];
    account.ports[key.port].entered = true;
    pass_over(port, account.ports[key.port], reading, account.last_present);
}

void Ledger::begin_clear(PortKey key, std::uint32_t counters) {
    accounts_.at(key.node).ports[key.port].clearing = counters;
}

// Whatever they have counted since goes into the next reading.
void Ledger::end_clear(PortKey key, const Sighting& afterwards) {
    Account& account = accounts_.at(key.node);
    const PortCounters& port = account.counters->ports[key.port];
    Memory& memory = account.ports[key.port];
    CounterValues last = last_values(port, memory);
    for (std::size_t index = 0; index < last.size(); ++index)
        if (has_bit(memory.clearing, index) && afterwards.values[index] < last[index]) last[index] = 0;
    remember(port, memory, last);
    memory.clearing = 0;
}

void Ledger::close_sweep(Instant now) {
    for (auto& [guid, account] : accounts_)
        for (const PortNum number : account.ports.ids()) {
            Memory& memory = account.ports[number];
            const bool has_bursts = memory.exceptions && !memory.exceptions->bursts.empty();
            if (std::exchange(memory.entered, false)) continue;
            if (account.counters->ports[number].reading == Reading::none && !has_bursts) continue;
            pass_over(account.counters.edit().ports[number], memory, Reading::none, now);
        }
}

bool Ledger::exchange_linked(PortKey key, bool linked) {
    return std::exchange(accounts_.at(key.node).ports[key.port].linked, linked);
}

void Ledger::clear_totals() {
    for (auto& [guid, account] : accounts_)
        for (const PortNum number : account.ports.ids()) {
            PortCounters& port = account.counters.edit().ports[number];
            if (!port.has_totals()) continue;
            Memory& memory = account.ports[number];
            memory.excepted() = {.last = last_values(port, memory)};
            port.traffic = {};
            port.errors = nullptr;
            port.saturated = port.outside_resets = 0;
        }
}

void Ledger::forget_if(const std::function<bool(Guid, Instant)>& is_unwanted) {
    absl::erase_if(accounts_, [&](const auto& entry) { return is_unwanted(entry.first, entry.second.last_present); });
}

void Ledger::copy_to(Report& report) const {
    report.nodes.reserve(accounts_.size());
    for (const auto& [guid, account] : accounts_) report.nodes.emplace(guid, account.counters);
}

}  // namespace weft::perf
