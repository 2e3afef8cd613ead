#pragma once

#include <cstdint>

#include "base/time.hpp"

namespace weft {

// How many SMPs may be on their way. They have no flow control: slow devices want many in flight, and a switch on the
// way drops what its small buffer cannot hold. So the window grows while nothing is lost and halves when something is.
// What is lost even with the smallest window is a bad cable's doing, and that much is not held against a larger one.
// A loss costs a timeout, so the window does not grow to find one where devices are quick and it would gain nothing.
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
    // The same holds for places that nothing is waiting for.
    void leave_unfilled(unsigned in_use);

private:
    [[nodiscard]] unsigned useful_size() const;
    void begin_round(Instant when);
    void end_round();
    void shrink(Instant now);
    [[nodiscard]] bool loses_too_much() const;

    unsigned limit_ = 0;
    unsigned size_ = 0;
    unsigned opening_ = 0;
    unsigned late_openings_ = 0;
    unsigned known_to_lose_ = 0;  // the size at the last shrinking
    Duration round_{};
    Duration answer_time_{};  // the mean, of late
    Instant round_began_, shrunk_;
    std::uint64_t answers_ = 0, losses_ = 0;  // in this round
    double usual_loss_ = 0;
};

}  // namespace weft
