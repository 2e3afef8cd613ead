// How threads talk to each other: a one-way queue from any thread into an event loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/event_loop.hpp"

namespace weft {

// `reader` is called on the loop's thread for each message, in the order of posting.
template <class Message>
class Mailbox {
public:
    Mailbox(EventLoop& loop, std::function<void(Message&)> reader, std::size_t capacity = SIZE_MAX)
        : reader_(std::move(reader)), capacity_(capacity), wakeup_(loop, [this] { read_all(); }) {}

    // Thread-safe. False if the mailbox is full: the message is then dropped.
    bool post(Message message) {
        {
            const std::scoped_lock lock(mutex_);
            if (waiting_.size() >= capacity_) return false;
            waiting_.push_back(std::move(message));
            if (waiting_.size() > 1) return true;
        }
        wakeup_.signal();
        return true;
    }

private:
    void read_all() {
        {
            const std::scoped_lock lock(mutex_);
            reading_.swap(waiting_);
        }
        for (Message& message : reading_) reader_(message);
        reading_.clear();
    }

    std::function<void(Message&)> reader_;
    std::size_t capacity_;
    std::mutex mutex_;
    std::vector<Message> waiting_, reading_;
    Wakeup wakeup_;
};

}  // namespace weft
