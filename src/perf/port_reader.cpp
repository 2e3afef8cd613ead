#include "perf/port_reader.hpp"

#include <bit>

namespace weft::perf {
namespace {

constexpr unsigned most_doubts = 3;

}  // namespace

PortReader::PortReader(Ledger& ledger, PortKey key, wire::CounterSources sources, Lid redirected_to, bool may_clear)
    : ledger_(ledger),
      key_(key),
      redirected_to_(redirected_to),
      may_clear_(may_clear),
      left_(sources),
      sighting_{sources} {}

void PortReader::skip_narrow_counters() {
    const auto last = ledger_.last_good_reading(key_, sighting_.sources);
    if (!last || left_.extended == 0) return;
    sighting_.values = *last;
    left_.narrow = 0;
}

std::optional<Question> PortReader::question() const {
    if (left_.all() == 0) return std::nullopt;
    const bool narrow = left_.narrow != 0;
    const std::uint32_t counters = narrow ? left_.narrow : left_.extended;
    return Question{narrow ? &wire::port_counters : &wire::extended_port_counters, key_.port,
                    step_ == Step::clear ? counters : 0};
}

void PortReader::take(wire::Bytes payload, Instant now) {
    const bool narrow = left_.narrow != 0;
    const wire::CounterAttribute& attribute = narrow ? wire::port_counters : wire::extended_port_counters;
    for (std::uint32_t rest = std::exchange(narrow ? left_.narrow : left_.extended, 0); rest != 0; rest &= rest - 1) {
        const wire::CounterField& field = attribute.fields[std::countr_zero(rest)];
        sighting_.values[std::countr_zero(rest)] = wire::read_bits(payload.data(), field.offset, field.width);
    }
    if (left_.all() != 0) return;
    sighting_.time = now;
    switch (step_) {
        case Step::read: return judge();
        // The answer to a Set does not prove that it was obeyed.
        case Step::clear: return begin(Step::check, entry->nearly_full);
        case Step::check: return ledger_.end_clear(key_, sighting_);
    }
}

void PortReader::begin(Step step, std::uint32_t counters) {
    step_ = step;
    left_ = {sighting_.sources.narrow & counters, sighting_.sources.extended & counters};
}

// One wrong reply must neither stay in the totals for ever nor have a cable drained.
void PortReader::judge() {
    if (!ledger_.is_ordinary(key_, sighting_) && (doubts_ == 0 || !sighting_.follows(doubted_))) {
        doubted_ = sighting_;
        if (++doubts_ < most_doubts) begin(Step::read, UINT32_MAX);
        return;
    }
    entry = ledger_.enter(key_, sighting_, redirected_to_);
    if (!may_clear_ || entry->nearly_full == 0) return;
    ledger_.begin_clear(key_, entry->nearly_full);
    begin(Step::clear, entry->nearly_full);
}

}  // namespace weft::perf
