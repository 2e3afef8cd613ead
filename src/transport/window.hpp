#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace weft {

// How many SMPs may be on their way. They have no flow control: slow devices want many in flight, and a switch on the
// way drops what its small buffer cannot hold. So the window grows while nothing is lost and halves when something is.
// What is lost even with the smallest window is a bad cable's doing, and that much is not held against a larger one.
class Window {
public:
    // A loss shows only after `timeout`, which therefore sets the pace of every change.
    void configure(unsigned limit, Duration timeout);

    [[nodiscard]] unsigned size() const;

    // Only an answer to a later try shows a loss. A request that gets none shows a silent node.
    void answered(Instant now, bool after_loss);
    // Nothing is in flight, so no answers will space out the next requests. It opens again step by step.
    void emptied() { opening_ = first_burst; }

private:
    static constexpr unsigned first_burst = 16;

    void begin_round(Instant when);
    void end_round();
    void shrink(Instant now);
    [[nodiscard]] bool loses_too_much() const;

    unsigned limit_ = 0;
    unsigned size_ = 0;
    unsigned opening_ = first_burst;
    unsigned known_to_lose_ = 0;  // the size at the last shrinking
    Duration round_{};
    Instant round_began_;
    std::uint64_t answers_ = 0, losses_ = 0;  // in this round
    double usual_loss_ = 0;
};

}  // namespace weft
