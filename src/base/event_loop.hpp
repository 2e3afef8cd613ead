#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "base/time.hpp"

namespace weft {

class Timer;
class Wakeup;

// One thread's work: timers, and wake-ups from other threads. It is the only source of time. In virtual time it never
// sleeps but jumps to the next timer, so a whole fabric and its managers run on one loop, the same way every time.
class EventLoop {
public:
    enum class Time { real, simulated };

    explicit EventLoop(Time time) : time_(time) {}
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;

    [[nodiscard]] Instant now() const { return time_ == Time::real ? std::chrono::steady_clock::now() : virtual_now_; }

    // Runs until stop().
    void run();
    // Runs until `done`, which is asked after every event, or for at most `limit`. Returns whether it is done.
    bool run_until(const std::function<bool()>& done, Duration limit);
    void run_for(Duration duration);
    // In virtual time: the clock moves on while nothing runs, as it does for a process that is stopped.
    void skip(Duration duration) { virtual_now_ += duration; }

    // For any thread.
    void stop();

private:
    friend class Timer;
    friend class Wakeup;
    using Timers = std::multimap<Instant, Timer*>;  // equal times keep their order of arrival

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

    // Replaces any earlier setting.
    void start_at(Instant due);
    void start_after(Duration delay) { start_at(loop_.now() + delay); }
    // Keeps a setting that is sooner.
    void start_no_later_than(Instant due);
    void cancel();

    [[nodiscard]] bool running() const { return running_; }

private:
    friend class EventLoop;

    EventLoop& loop_;
    std::function<void()> action_;
    EventLoop::Timers::iterator entry_;
    EventLoop::Timers::node_type spare_;  // so that restarting allocates nothing
    bool running_ = false;
};

// Lets any thread have an action called on the loop's thread. Signals that arrive before it runs are merged.
// Destroy it on the loop's thread, or with the loop at rest, once no other thread signals it.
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
