#pragma once

#include <functional>
#include <list>
#include <optional>

#include "base/event_loop.hpp"
#include "base/result.hpp"

namespace weft {

// An operator's orders that are under way. They are looked at on a timer, so that no pass spends anything on them.
class Orders {
public:
    using Completion = std::function<void(Result<Done>)>;
    // None while the order is under way.
    using Progress = std::function<std::optional<Result<Done>>()>;

    explicit Orders(EventLoop& loop) : loop_(loop), timer_(loop, [this] { review(); }) {}

    void follow(Progress progress, Completion done) {
        open_.push_back({std::move(progress), std::move(done), loop_.now() + patience});
        timer_.start_no_later_than(loop_.now() + interval);
    }

private:
    static constexpr Duration interval = 5ms;
    static constexpr Duration patience = 11min;

    struct Order {
        Progress progress;
        Completion done;
        Instant given_up;
    };

    void review() {
        open_.remove_if([this](const Order& order) {
            auto outcome = order.progress();
            if (!outcome && loop_.now() >= order.given_up)
                outcome =
                    Diagnostic{"E8101", "the change is still not on the fabric.",
                               "`weft events` says what holds it up. A drain is withdrawn; any other order stands."};
            if (outcome) order.done(*outcome);
            return outcome.has_value();
        });
        if (!open_.empty()) timer_.start_after(interval);
    }

    EventLoop& loop_;
    std::list<Order> open_;
    Timer timer_;
};

}  // namespace weft
