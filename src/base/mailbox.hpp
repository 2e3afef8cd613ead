#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/event_loop.hpp"

namespace weft {

// A one-way queue from any thread into a loop, which takes its letters in batches.
template <class Letter>
class Mailbox {
public:
    Mailbox(EventLoop& loop, std::function<void(Letter&)> reader, std::size_t capacity = SIZE_MAX)
        : reader_(std::move(reader)), capacity_(capacity), wakeup_(loop, [this] { read_all(); }) {}

    // False if the mailbox is full, and the letter dropped.
    bool post(Letter letter) {
        {
            const std::scoped_lock lock(mutex_);
            if (waiting_.size() >= capacity_) return false;
            waiting_.push_back(std::move(letter));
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
        for (Letter& letter : reading_) reader_(letter);
        reading_.clear();
    }

    std::function<void(Letter&)> reader_;
    std::size_t capacity_;
    std::mutex mutex_;
    std::vector<Letter> waiting_, reading_;
    Wakeup wakeup_;
};

}  // namespace weft
