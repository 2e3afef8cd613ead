// Nothing outside perf/ includes this.
#pragma once

#include <optional>

#include "perf/ledger.hpp"
#include "perf/queries.hpp"

namespace weft::perf {

// One port's turn in a sweep: read it, again if what it says is out of the ordinary, and enter that in the ledger. Then
// clear what is nearly full, and look whether that worked. It is no coroutine, so that a port costs no allocation.
class PortReader {
public:
    PortReader(Ledger& ledger, PortKey key, wire::CounterSources sources, Lid redirected_to, bool may_clear);

    // Before the first question: they have not changed since the last sweep, if that read them.
    void skip_narrow_counters();
    // None when the turn is over.
    [[nodiscard]] std::optional<Question> question() const;
    // The payload of a good answer to it.
    void take(wire::Bytes payload, Instant now);

    // Empty until a reading has been believed.
    std::optional<Ledger::Entry> entry;

private:
    enum class Step : std::uint8_t { read, clear, check };

    void begin(Step step, std::uint32_t counters);
    void judge();

    Ledger& ledger_;
    PortKey key_;
    Lid redirected_to_;
    bool may_clear_;
    Step step_ = Step::read;
    wire::CounterSources left_;  // of this step
    Sighting sighting_, doubted_;
    unsigned doubts_ = 0;
};

}  // namespace weft::perf
