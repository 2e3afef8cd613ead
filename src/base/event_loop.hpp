// The loop that each thread runs: timers, and wake-ups from other threads.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/time.hpp"

namespace weft {

class Timer;
class Wakeup;

// All logic takes the time from its loop, never from a clock. In virtual time the loop never sleeps but jumps to the
// next timer, so a whole simulated fabric and its managers run on one loop, the same way every time.
class EventLoop {
public:
    enum class Time { real, simulated };

    explicit EventLoop(Time time) : time_(time) {}
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;

    [[nodiscard]] Instant now() const { return time_ == Time::real ? std::chrono::steady_clock::now() : virtual_now_; }

    // Runs until stop().
    void run();
    // Runs until `done()`, which is checked after every event, or for at most `limit`. Returns `done()`.
    bool run_until(const std::function<bool()>& done, Duration limit);
    void run_for(Duration duration);
    // Virtual time only: advances the clock without running anything, as if the process had been stopped.
    void skip(Duration duration) { virtual_now_ += duration; }

    // Thread-safe.
    void stop();

private:
    friend class Timer;
    friend class Wakeup;
    using Timers = std::multimap<Instant, Timer*>;  // timers that are due together fire in the order set

    bool run_one_wakeup();
    bool run_one_timer();
    void idle_until(Instant limit);

    Time time_;
    Instant virtual_now_ = Instant{} + 1s;
    Timers timers_;

    std::mutex mutex_;
    std::condition_variable woken_;
    std::vector<Wakeup*> signalled_;
    std::atomic<bool> any_signalled_ = false;
    std::atomic<bool> stopped_ = false;
};

// Calls its action on the loop's thread when it is due. Destroying it cancels it. For the loop's thread only.
class Timer {
public:
    Timer(EventLoop& loop, std::function<void()> action) : loop_(loop), action_(std::move(action)) {}
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { cancel(); }

    // Replaces any earlier deadline.
    void start_at(Instant due);
    void start_after(Duration delay) { start_at(loop_.now() + delay); }
    // Keeps the present deadline if that is sooner.
    void start_no_later_than(Instant due);
    void cancel();

    [[nodiscard]] bool running() const { return running_; }

private:
    friend class EventLoop;

    EventLoop& loop_;
    std::function<void()> action_;
    EventLoop::Timers::iterator entry_;
    EventLoop::Timers::node_type spare_;  // reused, so that a restart allocates nothing
    bool running_ = false;
};

// Lets any thread have an action called on the loop's thread. Signals that arrive before it runs are merged.
// Destroy it only when no other thread can signal it, and either on the loop's thread or while the loop is not running.
class Wakeup {
public:
    Wakeup(EventLoop& loop, std::function<void()> action) : loop_(loop), action_(std::move(action)) {}
    Wakeup(const Wakeup&) = delete;
    Wakeup& operator=(const Wakeup&) = delete;
    ~Wakeup();

    void signal();

private:
    friend class EventLoop;

    EventLoop& loop_;
    std::function<void()> action_;
    bool signalled_ = false;  // under the loop's mutex
};

}  // namespace weft
