#pragma once

#include <algorithm>
#include <coroutine>
#include <cstddef>
#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "base/frame_pool.hpp"

namespace weft {

template <class T>
struct TaskValue {
    std::optional<T> value;

    void return_value(T returned) { value.emplace(std::move(returned)); }
    T take() { return std::move(*value); }
};

template <>
struct TaskValue<void> {
    void return_void() {}
    void take() {}
};

// A coroutine that starts at once, so two that are made before either is awaited run side by side. Destroying it
// cancels it, with everything that it is waiting for; it must not be the one that is running.
// Its frame comes from frames_of(its object, or else its first argument), where there is such a function.
template <class T = void>
class [[nodiscard]] Task {
public:
    struct promise_type : TaskValue<T> {
        struct ResumeWaiter : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
                return self.promise().waiter;
            }
        };

        std::coroutine_handle<> waiter = std::noop_coroutine();

        template <class Owner>
            requires requires(Owner& owner) { frames_of(owner); }
        static void* operator new(std::size_t size, Owner& owner, const auto&... /*others*/) {
            return FramePool::take(&frames_of(owner), size);
        }
        static void* operator new(std::size_t size) { return FramePool::take(nullptr, size); }
        static void operator delete(void* frame, std::size_t size) { FramePool::give_back(frame, size); }

        Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
        std::suspend_never initial_suspend() { return {}; }
        ResumeWaiter final_suspend() noexcept { return {}; }
        // The core throws only on a bug.
        void unhandled_exception() { std::terminate(); }
    };

    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Task& operator=(Task other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Task() {
        if (handle_) handle_.destroy();
    }

    [[nodiscard]] bool done() const { return !handle_ || handle_.done(); }

    auto operator co_await() const {
        struct Awaiter {
            std::coroutine_handle<promise_type> handle;

            [[nodiscard]] bool await_ready() const { return handle.done(); }
            void await_suspend(std::coroutine_handle<> waiter) { handle.promise().waiter = waiter; }
            T await_resume() { return handle.promise().take(); }
        };
        return Awaiter{handle_};
    }

private:
    explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

namespace detail {

template <class Items, class Step>
Task<> take_turns(const Items& items, std::size_t& next, Step& step) {
    while (next < items.size()) co_await step(items[next++]);
}

}  // namespace detail

// Awaits step(item) for each item, up to `width` of them at a time. The items must outlive the task.
// `step` should only call a coroutine, not be one.
template <class Items, class Step>
Task<> for_each_concurrently(const Items& items, std::size_t width, Step step) {
    std::size_t next = 0;
    std::vector<Task<>> lanes;
    while (next < items.size() && lanes.size() < width) lanes.push_back(detail::take_turns(items, next, step));
    for (const Task<>& lane : lanes) co_await lane;
}

}  // namespace weft
