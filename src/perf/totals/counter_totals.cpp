#include "perf/totals/counter_totals.hpp"

#include <algorithm>
#include <cmath>

namespace weft::perf {
namespace {

using wire::error_counter_count;

constexpr Duration bucket_length = 5min;
// In words of 4 bytes. No link is that fast.
constexpr double most_per_second = 0x1p37;

double seconds_of(Duration duration) { return std::chrono::duration<double>(duration).count(); }
bool has_bit(std::uint32_t mask, std::size_t index) { return (mask >> index & 1) != 0; }
bool is_possible(std::uint64_t rise, Duration within) {
    return static_cast<double>(rise) <= most_per_second * (seconds_of(within) + 1);
}

std::uint64_t unit_of(std::size_t index) {
    return index == index_of(Counter::transmit_bytes) || index == index_of(Counter::receive_bytes) ? 4 : 1;
}

std::uint64_t limit_of(const RawCounters& raw, std::size_t index) {
    return has_bit(raw.sources.extended, index) ? UINT64_MAX : wire::port_counters.fields[index].limit();
}

// These additions saturate, so that a total never wraps round.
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

// Three quarters full; or, for traffic, so full that another rise like the last would reach the limit.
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

bool RawCounters::follows(const RawCounters& earlier) const {
    for (std::size_t index = 0; index < values.size(); ++index)
        if (values[index] < earlier.values[index] ||
            !is_possible(values[index] - earlier.values[index], time - earlier.time))
            return false;
    return true;
}

CounterTotals::Extras& CounterTotals::PortNotes::make_extras() {
    if (!extras) extras = std::make_unique<Extras>();
    return *extras;
}

CounterValues CounterTotals::last_values(const PortCounters& port, const PortNotes& notes) {
    return notes.extras && notes.extras->last ? *notes.extras->last : values_in_totals(port);
}

void CounterTotals::remember(const PortCounters& port, PortNotes& notes, const CounterValues& values) {
    if (notes.extras || values != values_in_totals(port)) notes.make_extras().last = values;
}

void CounterTotals::expect(Guid node, std::size_t ports, Instant now) {
    NodeNotes& known = nodes_[node];
    known.last_present = now;
    if (known.ports.size() >= ports) return;
    known.ports.resize(ports);
    known.counters.edit().ports.resize(ports);
}

std::optional<CounterValues> CounterTotals::last_good_reading(PortKey key, wire::CounterSources sources) const {
    const NodeNotes& known = nodes_.at(key.node);
    const PortCounters& port = known.counters->ports[key.port];
    const PortNotes& notes = known.ports[key.port];
    if (port.reading != Reading::good || port.kept != sources.all() || notes.extended != sources.extended)
        return std::nullopt;
    return last_values(port, notes);
}

bool CounterTotals::is_ordinary(PortKey key, const RawCounters& raw) const {
    const NodeNotes& known = nodes_.at(key.node);
    const PortCounters& port = known.counters->ports[key.port];
    const PortNotes& notes = known.ports[key.port];
    const CounterValues last = last_values(port, notes);
    const Duration elapsed = port.has_totals() ? raw.time - port.read_at : 24h;
    for (std::size_t index = 0; index < last.size(); ++index) {
        const std::uint64_t value = raw.values[index];
        if (value == last[index]) continue;
        if (value < last[index] || blames_cable(wire::counters[index].counter) ||
            !is_possible(value - last[index], elapsed))
            return false;
    }
    return true;
}

CounterTotals::Update CounterTotals::add_reading(PortKey key, const RawCounters& raw, Lid redirected_to) {
    NodeNotes& known = nodes_.at(key.node);
    PortCounters& port = known.counters.edit().ports[key.port];
    PortNotes& notes = known.ports[key.port];
    const CounterValues last = last_values(port, notes);
    const bool is_first = !port.has_totals();
    // A counter that is new, or now comes from the other attribute, has nothing to be compared with.
    const std::uint32_t comparable = is_first ? UINT32_MAX : port.kept & ~(notes.extended ^ raw.sources.extended);

    Update update;
    CounterValues rises{};
    std::uint32_t fell = 0;
    for (std::size_t index = 0; index < rises.size(); ++index) {
        if (!has_bit(raw.sources.all(), index)) continue;
        const std::uint64_t value = raw.values[index], limit = limit_of(raw, index);
        const std::uint32_t bit = 1U << index;
        if (has_bit(comparable, index)) {
            if (value < last[index]) fell |= bit;
            rises[index] = value < last[index] ? value : value - last[index];
            // It has fallen, but to more than a link could have carried since a reset. So the last reading was wrong.
            if (value < last[index] && !is_possible(value, raw.time - port.read_at)) rises[index] = 0;
        }
        if (value == limit) update.newly_saturated |= bit & ~port.saturated;
        if (is_nearly_full(index, value, limit, is_first ? 0 : rises[index])) update.nearly_full |= bit;
        if (index >= error_counter_count)
            add_to(port.traffic[index - error_counter_count], rises[index], unit_of(index));
    }
    forgive_if_mended(port, notes, rises, fell & ~notes.clearing, raw.time);
    count_errors(port, notes, rises, !is_first, raw.time);
    notes.excused_downs = 0;
    remember(port, notes, raw.values);

    update.was_reset = (fell & ~std::exchange(notes.clearing, 0)) != 0;
    if (update.was_reset && port.outside_resets < UINT16_MAX) ++port.outside_resets;
    if (!is_first) update.waited = rises[index_of(Counter::transmit_wait)];
    port.rates = is_first ? Rates{} : rates_of(rises, raw.time - port.read_at);
    port.has_rates = !is_first;
    port.read_at = raw.time;
    port.kept = raw.sources.all();
    port.saturated |= update.newly_saturated;
    port.redirected_to = redirected_to;
    port.reading = Reading::good;
    port.extended = raw.sources.extended != 0;
    notes.extended = raw.sources.extended;
    notes.was_asked = true;
    return update;
}

// A cable that was replugged, and whose counters someone has reset, was mended. A reset alone says nothing: some sites
// reset all counters every few minutes.
void CounterTotals::forgive_if_mended(PortCounters& port, PortNotes& notes, const CounterValues& rises,
                                      std::uint32_t reset, Instant now) {
    const bool is_steady = !std::exchange(notes.has_retrained, false) && rises[index_of(Counter::link_downed)] == 0;
    bool has_errors = false;
    for (std::size_t index = 0; index < error_counter_count; ++index) {
        if (!blames_cable(wire::counters[index].counter)) continue;
        has_errors |= rises[index] > 0;
        notes.was_reset |= has_bit(reset, index);
    }
    notes.was_replugged |= !is_steady;
    if (has_errors && is_steady) notes.was_replugged = notes.was_reset = false;
    if (!notes.was_replugged || !notes.was_reset) return;
    notes.was_replugged = notes.was_reset = false;
    port.cleared_at = now;
    if (notes.extras) notes.extras->buckets.clear();
    if (port.errors) port.errors = std::make_shared<const Errors>(Errors{.totals = port.errors->totals});
}

void CounterTotals::count_errors(PortCounters& port, PortNotes& notes, const CounterValues& rises, bool are_recent,
                                 Instant now) const {
    const bool rose = std::any_of(rises.begin(), rises.begin() + error_counter_count, std::identity{});
    if (!rose && (!notes.extras || notes.extras->buckets.empty())) return;

    Errors errors{.totals = port.errors ? port.errors->totals : Errors{}.totals};
    for (std::size_t index = 0; index < error_counter_count; ++index) add_to(errors.totals[index], rises[index]);
    std::vector<ErrorBucket>& buckets = notes.make_extras().buckets;
    std::erase_if(buckets, [now](const ErrorBucket& bucket) { return now - bucket.began >= 1h; });
    if (rose && are_recent) {
        if (buckets.empty() || now - buckets.back().began >= bucket_length) buckets.push_back({now});
        // What came over more than an hour is spread evenly over that time.
        const double share = std::min(1.0, seconds_of(1h) / seconds_of(now - port.read_at + 1ns));
        for (std::size_t index = 0; index < error_counter_count; ++index) {
            const std::uint64_t excused = index == index_of(Counter::link_downed) ? notes.excused_downs : 0;
            add_to(errors.last_sweep[index], rises[index] - std::min(excused, rises[index]));
            add_to(buckets.back().counts[index], std::llround(errors.last_sweep[index] * share));
        }
    }
    for (std::size_t index = 0; index < error_counter_count; ++index) {
        for (const ErrorBucket& bucket : buckets) add_to(errors.last_hour[index], bucket.counts[index]);
        const std::uint32_t threshold = options_.thresholds[index];
        if (threshold != 0 && errors.last_hour[index] > threshold) errors.over_threshold |= 1U << index;
    }
    port.errors = std::make_shared<const Errors>(errors);
}

void CounterTotals::mark_unread(PortCounters& port, PortNotes& notes, Reading reading, Instant now) const {
    port.reading = reading;
    port.rates = {};
    port.has_rates = false;
    count_errors(port, notes, {}, false, now);
}

void CounterTotals::add_failure(PortKey key, Reading reading) {
    NodeNotes& known = nodes_.at(key.node);
    known.ports[key.port].was_asked = true;
    mark_unread(known.counters.edit().ports[key.port], known.ports[key.port], reading, known.last_present);
}

void CounterTotals::begin_clear(PortKey key, std::uint32_t counters) {
    nodes_.at(key.node).ports[key.port].clearing = counters;
}

// A counter that was cleared counts from 0, so what it has counted since is added by the next reading.
void CounterTotals::end_clear(PortKey key, const RawCounters& afterwards) {
    NodeNotes& known = nodes_.at(key.node);
    PortCounters& port = known.counters.edit().ports[key.port];
    PortNotes& notes = known.ports[key.port];
    CounterValues last = last_values(port, notes);
    for (std::size_t index = 0; index < last.size(); ++index)
        if (has_bit(notes.clearing, index) && afterwards.values[index] < last[index]) last[index] = 0;
    remember(port, notes, last);
    const bool has_obeyed = std::none_of(last.begin(), last.begin() + error_counter_count, std::identity{});
    if (std::exchange(notes.clearing, 0) == port.kept && has_obeyed && to_clear_.erase(key) > 0)
        clear_port(port, notes, afterwards.time);
}

void CounterTotals::close_sweep(Instant now) {
    for (auto& [guid, known] : nodes_)
        for (const PortNum number : known.ports.ids()) {
            PortNotes& notes = known.ports[number];
            const bool has_buckets = notes.extras && !notes.extras->buckets.empty();
            if (std::exchange(notes.was_asked, false)) continue;
            if (known.counters->ports[number].reading == Reading::none && !has_buckets) continue;
            mark_unread(known.counters.edit().ports[number], notes, Reading::none, now);
        }
}

bool CounterTotals::exchange_linked(PortKey key, bool linked) {
    return std::exchange(nodes_.at(key.node).ports[key.port].linked, linked);
}

void CounterTotals::note_link(PortKey key, std::uint8_t trainings, std::uint8_t ordered_downs) {
    PortNotes& notes = nodes_.at(key.node).ports[key.port];
    notes.has_retrained |= std::exchange(notes.trainings, trainings) != trainings;
    // A new term counts from 0.
    notes.excused_downs += ordered_downs - (ordered_downs < notes.ordered_downs ? 0 : notes.ordered_downs);
    notes.ordered_downs = ordered_downs;
}

void CounterTotals::clear_port(PortCounters& port, PortNotes& notes, Instant now) {
    if (!port.has_totals()) return;
    notes.make_extras() = {.last = last_values(port, notes)};
    port.traffic = {};
    port.errors = nullptr;
    port.saturated = port.outside_resets = 0;
    port.cleared_at = now;
}

bool CounterTotals::end_asking_to_clear(PortKey key, Instant now) {
    if (to_clear_.erase(key) == 0) return true;
    if (const auto known = nodes_.find(key.node); known != nodes_.end() && known->second.ports.has(key.port))
        clear_port(known->second.counters.edit().ports[key.port], known->second.ports[key.port], now);
    return false;
}

void CounterTotals::clear_totals(Instant now) {
    for (auto& [guid, known] : nodes_)
        for (const PortNum number : known.ports.ids())
            clear_port(known.counters.edit().ports[number], known.ports[number], now);
}

void CounterTotals::forget_if(const std::function<bool(Guid, Instant)>& is_unwanted) {
    absl::erase_if(nodes_, [&](const auto& entry) { return is_unwanted(entry.first, entry.second.last_present); });
}

void CounterTotals::copy_to(Report& report) const {
    report.nodes.reserve(nodes_.size());
    for (const auto& [guid, known] : nodes_) report.nodes.emplace(guid, known.counters);
}

}  // namespace weft::perf
