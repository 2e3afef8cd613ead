// The coroutine type in which protocol steps are written, so that an exchange of packets reads from top to bottom.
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
// cancels it and everything that it awaits; a task must not destroy itself.
// If a function frames_of(x) exists, where x is the coroutine's object or else its first argument, the frame comes from
// the FramePool that this returns.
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
        // Expected failures are returned as values, so an exception here is a bug.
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
Task<> work_through(const Items& items, std::size_t& next, Step& step) {
    while (next < items.size()) co_await step(items[next++]);
}

}  // namespace detail

// Awaits step(item) for each item, up to `width` of them at a time. The items must outlive the task.
// `step` should be a plain function that returns another's Task: a lambda that is itself a coroutine allocates a
// further frame for each item.
template <class Items, class Step>
Task<> for_each_concurrently(const Items& items, std::size_t width, Step step) {
    std::size_t next = 0;
    std::vector<Task<>> workers;
    while (next < items.size() && workers.size() < width) workers.push_back(detail::work_through(items, next, step));
    for (const Task<>& worker : workers) co_await worker;
}

}  // namespace weft
