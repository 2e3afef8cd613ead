// Decides what to ask one port in a sweep. It reads the counters, a second time if they are out of the ordinary, and
// adds them to the totals. Then it clears those that are nearly full, and checks that this worked. It is a state
// machine and not a coroutine, so that a port costs no allocation.
#pragma once

#include <optional>

#include "perf/sweep/pma_request.hpp"
#include "perf/totals/counter_totals.hpp"

namespace weft::perf {

class PortReader {
public:
    PortReader(CounterTotals& totals, PortKey key, wire::CounterSources sources, Lid redirected_to, bool may_clear);

    // Call it before the first question if the switch's sums show that PortCounters has not changed. The values of the
    // last sweep are then used, if there are any.
    void skip_narrow_counters();
    // None when nothing is left to ask.
    [[nodiscard]] std::optional<PmaQuestion> question() const;
    // Takes the payload of a good reply to that question.
    void take(wire::Bytes payload, Instant now);

    // Empty until a reading has been believed.
    std::optional<CounterTotals::Update> update;

private:
    enum class Step : std::uint8_t { read, clear, check };

    void begin(Step step, std::uint32_t counters);
    void judge();

    CounterTotals& totals_;
    PortKey key_;
    Lid redirected_to_;
    bool may_clear_;
    Step step_ = Step::read;
    wire::CounterSources left_;  // the counters that this step has yet to ask for
    RawCounters raw_, doubted_;
    unsigned doubts_ = 0;
};

}  // namespace weft::perf
