#include "perf/sweep/port_reader.hpp"

#include <bit>

namespace weft::perf {
namespace {

constexpr unsigned most_doubts = 3;

}  // namespace

PortReader::PortReader(CounterTotals& totals, PortKey key, wire::CounterSources sources, Lid redirected_to,
                       bool may_clear)
    : totals_(totals), key_(key), redirected_to_(redirected_to), may_clear_(may_clear), left_(sources), raw_{sources} {}

void PortReader::skip_narrow_counters() {
    const auto last = totals_.last_good_reading(key_, raw_.sources);
    if (!last || left_.extended == 0) return;
    raw_.values = *last;
    left_.narrow = 0;
}

std::optional<PmaQuestion> PortReader::question() const {
    if (left_.all() == 0) return std::nullopt;
    const bool narrow = left_.narrow != 0;
    const std::uint32_t counters = narrow ? left_.narrow : left_.extended;
    return PmaQuestion{narrow ? &wire::port_counters : &wire::extended_port_counters, key_.port,
                       step_ == Step::clear ? counters : 0};
}

void PortReader::take(wire::Bytes payload, Instant now) {
    const bool narrow = left_.narrow != 0;
    const wire::CounterAttribute& attribute = narrow ? wire::port_counters : wire::extended_port_counters;
    for (std::uint32_t rest = std::exchange(narrow ? left_.narrow : left_.extended, 0); rest != 0; rest &= rest - 1) {
        const wire::CounterField& field = attribute.fields[std::countr_zero(rest)];
        raw_.values[std::countr_zero(rest)] = wire::read_bits(payload.data(), field.offset, field.width);
    }
    if (left_.all() != 0) return;
    raw_.time = now;
    switch (step_) {
        case Step::read: return judge();
        // The answer to a Set does not prove that it was obeyed.
        case Step::clear: return begin(Step::check, update->nearly_full);
        case Step::check: return totals_.end_clear(key_, raw_);
    }
}

void PortReader::begin(Step step, std::uint32_t counters) {
    step_ = step;
    left_ = {raw_.sources.narrow & counters, raw_.sources.extended & counters};
}

// One wrong reply must neither stay in the totals for ever nor have a cable drained.
void PortReader::judge() {
    if (!totals_.is_ordinary(key_, raw_) && (doubts_ == 0 || !raw_.follows(doubted_))) {
        doubted_ = raw_;
        if (++doubts_ < most_doubts) begin(Step::read, UINT32_MAX);
        return;
    }
    update = totals_.add_reading(key_, raw_, redirected_to_);
    const bool is_ordered = totals_.is_to_clear(key_);
    if (is_ordered) update->nearly_full = raw_.sources.all();
    if (!(may_clear_ || is_ordered) || update->nearly_full == 0) return;
    totals_.begin_clear(key_, update->nearly_full);
    begin(Step::clear, update->nearly_full);
}

}  // namespace weft::perf
