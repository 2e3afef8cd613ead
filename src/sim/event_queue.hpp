// The simulator's pending events, such as a packet that arrives or a link that has trained.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "base/event_loop.hpp"

namespace weft::sim {

// Runs any number of one-off events from a single timer. Events that are due together run in the order that they were
// added.
class EventQueue {
public:
    explicit EventQueue(EventLoop& loop) : loop_(loop), timer_(loop, [this] { run_due(); }) {}

    [[nodiscard]] Instant now() const { return loop_.now(); }

    [[nodiscard]] Instant next() const { return events_.empty() ? Instant::max() : events_.front().due; }

    void after(Duration delay, std::function<void()> action) { at(now() + delay, std::move(action)); }
    void at(Instant due, std::function<void()> action) {
        events_.push_back({due, added_++, std::move(action)});
        std::ranges::push_heap(events_, later);
        timer_.start_no_later_than(due);
    }

private:
    struct Event {
        Instant due;
        std::uint64_t order;
        std::function<void()> action;
    };

    static constexpr auto later = [](const Event& a, const Event& b) {
        return std::tie(a.due, a.order) > std::tie(b.due, b.order);
    };

    void run_due() {
        const Instant began = now();
        while (!events_.empty() && events_.front().due <= began) {
            std::ranges::pop_heap(events_, later);
            const std::function<void()> action = std::move(events_.back().action);
            events_.pop_back();
            action();
        }
        if (!events_.empty()) timer_.start_at(events_.front().due);
    }

    EventLoop& loop_;
    Timer timer_;
    std::vector<Event> events_;
    std::uint64_t added_ = 0;
};

}  // namespace weft::sim
