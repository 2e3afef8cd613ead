// The simulator's pending events, such as a packet that arrives or a link that has trained.
#pragma once

#include <functional>
#include <map>

#include "base/event_loop.hpp"

namespace weft::sim {

// Runs any number of one-off events from a single timer. Events that are due together run in the order that they were
// added.
class EventQueue {
public:
    explicit EventQueue(EventLoop& loop) : loop_(loop), timer_(loop, [this] { run_due(); }) {}

    [[nodiscard]] Instant now() const { return loop_.now(); }

    [[nodiscard]] Instant next() const { return events_.empty() ? Instant::max() : events_.begin()->first; }

    void after(Duration delay, std::function<void()> action) { at(now() + delay, std::move(action)); }
    void at(Instant due, std::function<void()> action) {
        events_.emplace(due, std::move(action));
        timer_.start_no_later_than(due);
    }

private:
    void run_due() {
        const Instant began = now();
        while (next() <= began) events_.extract(events_.begin()).mapped()();
        if (!events_.empty()) timer_.start_at(next());
    }

    EventLoop& loop_;
    Timer timer_;
    std::multimap<Instant, std::function<void()>> events_;
};

}  // namespace weft::sim
