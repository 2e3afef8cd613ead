// Lets a coroutine sleep until a time comes, or until other code has work for it.
#pragma once

#include <coroutine>
#include <utility>

#include "base/event_loop.hpp"
#include "base/task.hpp"

namespace weft {

// Wakes one coroutine. The loop does the waking, so ring() never runs the sleeper inside its caller. If nobody is
// waiting when it rings, the next wait() returns at once.
class Alarm {
public:
    explicit Alarm(EventLoop& loop) : loop_(loop), timer_(loop, [this] { wake(); }) {}

    // If it is already set to ring sooner, that stands.
    void ring_at(Instant due) { timer_.start_no_later_than(due); }
    void ring_after(Duration delay) { ring_at(loop_.now() + delay); }
    void ring() { ring_after({}); }

    // Whether a coroutine is waiting, and no ring is scheduled.
    [[nodiscard]] bool is_quiet() const { return waiter_ && !timer_.running(); }

    class Awaiter {
    public:
        explicit Awaiter(Alarm& alarm) : alarm_(alarm) {}
        Awaiter(const Awaiter&) = delete;
        Awaiter& operator=(const Awaiter&) = delete;
        ~Awaiter() { alarm_.waiter_ = {}; }

        bool await_ready() { return std::exchange(alarm_.rung_, false); }
        void await_suspend(std::coroutine_handle<> waiter) { alarm_.waiter_ = waiter; }
        void await_resume() {}

    private:
        Alarm& alarm_;
    };

    Awaiter wait() { return Awaiter(*this); }

private:
    void wake() {
        rung_ = !waiter_;
        if (waiter_) std::exchange(waiter_, {}).resume();
    }

    EventLoop& loop_;
    Timer timer_;
    std::coroutine_handle<> waiter_;
    bool rung_ = false;
};

inline Task<> sleep_for(EventLoop& loop, Duration duration) {
    Alarm alarm(loop);
    alarm.ring_after(duration);
    co_await alarm.wait();
}

}  // namespace weft
