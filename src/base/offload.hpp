// Lets a coroutine await long work, such as routing, on another thread while its own loop carries on.
#pragma once

#include <functional>
#include <memory>

#include "base/alarm.hpp"
#include "base/mailbox.hpp"

namespace weft {

// Jobs run on the loop `away`, one at a time. The awaiting coroutine is resumed on `home`.
class Offload {
public:
    using Job = std::function<void()>;

    Offload(EventLoop& home, EventLoop& away) : home_(home), outbound_(away, call), inbound_(home, call) {}

    // The job runs to its end even if the task is cancelled, so it must own all that it touches.
    Task<> run(Job job) {
        const auto finished = std::make_shared<Alarm>(home_);
        send(std::move(job), finished);
        co_await finished->wait();
    }

private:
    static void call(const Job& job) { job(); }

    void send(Job job, const std::weak_ptr<Alarm>& finished) {
        outbound_.post([this, work = std::move(job), finished] {
            work();
            inbound_.post([finished] {
                if (const auto alarm = finished.lock()) alarm->ring();
            });
        });
    }

    EventLoop& home_;
    Mailbox<Job> outbound_;
    Mailbox<Job> inbound_;
};

}  // namespace weft
