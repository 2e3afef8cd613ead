// How many SMPs may be in flight. Slow devices need many, but a switch on the way drops what its small VL15 buffer
// cannot hold. So the window grows while nothing is lost, and halves when something is.
//
// What is lost even with the smallest window is due to a bad cable, and that rate of loss is tolerated from then on.
// Where devices answer quickly the window stays small: a wider one would gain nothing, and each loss costs a timeout.
#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace weft {

class Window {
public:
    // A loss may show only after `timeout`, which therefore sets the pace of growth.
    void configure(unsigned limit, Duration timeout);

    [[nodiscard]] unsigned size() const;

    // `first_sent` is when the request's first packet left. Only an answer to a later one shows a loss: a request that
    // gets none shows a silent node.
    void answered(Instant now, Instant first_sent, bool after_loss);
    // Answers space out the requests that follow them. Places that come free in any other way would be filled in a
    // burst, so the window closes to those still in use and opens again step by step.
    void narrow_to(unsigned in_use);
    // No request is waiting. Closes most of the unused places, so that the next requests do not leave in a burst.
    void leave_unfilled(unsigned in_use);

private:
    [[nodiscard]] unsigned useful_size() const;
    void begin_round(Instant when);
    void end_round();
    void shrink(Instant now);
    [[nodiscard]] bool loses_too_much() const;

    unsigned limit_ = 0;
    unsigned size_ = 0;
    unsigned opening_ = 0;  // how much of `size_` may be used yet, after a narrowing
    unsigned late_openings_ = 0;
    unsigned known_to_lose_ = 0;  // the size at which it last had to shrink
    Duration round_{};            // losses are counted, and the size may grow, once in each round
    Duration answer_time_{};      // a moving average
    Instant round_began_, shrunk_;
    std::uint64_t answers_ = 0, losses_ = 0;  // in this round
    double usual_loss_ = 0;                   // the share of packets that is lost even with the smallest window
};

}  // namespace weft
