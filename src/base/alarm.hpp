#pragma once

#include <coroutine>
#include <utility>

#include "base/event_loop.hpp"
#include "base/task.hpp"

namespace weft {

// Wakes one coroutine, always from the loop and never from within the caller. A ring that nobody awaits is kept.
class Alarm {
public:
    explicit Alarm(EventLoop& loop) : loop_(loop), timer_(loop, [this] { wake(); }) {}

    // The soonest setting wins.
    void ring_at(Instant due) { timer_.start_no_later_than(due); }
    void ring_after(Duration delay) { ring_at(loop_.now() + delay); }
    void ring() { ring_after({}); }

    // Nothing is due, and someone is waiting.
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
