#include "base/event_loop.hpp"

#include <algorithm>
#include <utility>

namespace weft {

void EventLoop::run() {
    while (!stopped_) run_until([] { return false; }, 1h);
}

void EventLoop::run_for(Duration duration) {
    run_until([] { return false; }, duration);
}

bool EventLoop::run_until(const std::function<bool()>& done, Duration limit) {
    const Instant end = now() + limit;
    while (!done()) {
        if (stopped_) return false;
        // Run one wake-up and one timer in turn, so that neither kind can starve the other.
        const bool woke = run_one_wakeup();
        if (woke && done()) return true;
        const bool fired = run_one_timer();
        const bool busy = woke || fired;
        if ((!busy || time_ == Time::real) && now() >= end) return done();
        if (!busy) idle_until(timers_.empty() ? end : std::min(end, timers_.begin()->first));
    }
    return true;
}

void EventLoop::stop() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    woken_.notify_one();
}

bool EventLoop::run_one_wakeup() {
    if (!any_signalled_) return false;
    std::unique_lock lock(mutex_);
    Wakeup* wakeup = signalled_.front();
    signalled_.erase(signalled_.begin());
    any_signalled_ = !signalled_.empty();
    wakeup->signalled_ = false;
    lock.unlock();
    wakeup->action_();
    return true;
}

bool EventLoop::run_one_timer() {
    if (timers_.empty() || timers_.begin()->first > now()) return false;
    Timer* timer = timers_.begin()->second;
    timer->cancel();
    timer->action_();
    return true;
}

void EventLoop::idle_until(Instant limit) {
    if (time_ == Time::simulated) {
        virtual_now_ = std::max(virtual_now_, limit);
        return;
    }
    std::unique_lock lock(mutex_);
    woken_.wait_until(lock, limit, [this] { return stopped_ || !signalled_.empty(); });
}

void Timer::start_at(Instant due) {
    cancel();
    if (spare_) {
        spare_.key() = due;
        entry_ = loop_.timers_.insert(std::move(spare_));
    } else {
        entry_ = loop_.timers_.emplace(due, this);
    }
    running_ = true;
}

void Timer::start_no_later_than(Instant due) {
    if (!running_ || due < entry_->first) start_at(due);
}

void Timer::cancel() {
    if (running_) spare_ = loop_.timers_.extract(entry_);
    running_ = false;
}

Wakeup::~Wakeup() {
    const std::scoped_lock lock(loop_.mutex_);
    std::erase(loop_.signalled_, this);
    loop_.any_signalled_ = !loop_.signalled_.empty();
}

void Wakeup::signal() {
    EventLoop& loop = loop_;
    {
        const std::scoped_lock lock(loop.mutex_);
        if (std::exchange(signalled_, true)) return;
        loop.signalled_.push_back(this);
        loop.any_signalled_ = true;
    }
    loop.woken_.notify_one();
}

}  // namespace weft
