// Lets only so many requests be worked on at once. The others wait, in the order in which they came.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/time.hpp"

namespace weft::api {

// Any thread may call it.
class Turns {
public:
    explicit Turns(unsigned at_once) : free_(at_once) {}

    // Blocks until it is the caller's turn.
    void take();
    void give_back();

    struct Queue {
        std::size_t length = 0;
        Duration longest_wait{};
    };
    [[nodiscard]] Queue queue() const;

private:
    struct Waiter {
        Instant since;
        bool is_called = false;
        std::condition_variable called;
    };

    mutable std::mutex mutex_;
    unsigned free_;
    std::deque<Waiter*> waiters_;  // each lives in its thread's take()
};

}  // namespace weft::api
