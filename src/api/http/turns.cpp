#include "api/http/turns.hpp"

namespace weft::api {

void Turns::take() {
    std::unique_lock lock(mutex_);
    if (free_ > 0) {
        --free_;
        return;
    }
    Waiter waiter{.since = std::chrono::steady_clock::now()};
    waiters_.push_back(&waiter);
    waiter.called.wait(lock, [&] { return waiter.is_called; });
}

void Turns::give_back() {
    const std::scoped_lock lock(mutex_);
    if (waiters_.empty()) {
        ++free_;
        return;
    }
    waiters_.front()->is_called = true;
    waiters_.front()->called.notify_one();
    waiters_.pop_front();
}

Turns::Queue Turns::queue() const {
    const std::scoped_lock lock(mutex_);
    if (waiters_.empty()) return {};
    return {waiters_.size(), std::chrono::steady_clock::now() - waiters_.front()->since};
}

}  // namespace weft::api
