#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <thread>

#include "base/log.hpp"
#include "base/time.hpp"

namespace weft {

struct LogLine {
    std::chrono::system_clock::time_point time;
    Severity severity{};
    std::string text;
};

// Takes lines to one destination that may block for ever: a pipe, a terminal, a disk, syslog. It has a thread of its
// own, so nobody who logs ever waits. When it is full the oldest lines go, and a line in their place says how many.
// For any thread.
class LogQueue {
public:
    // It must own all that it uses: one that is stuck outlives the queue.
    using Writer = std::function<std::error_code(const LogLine&)>;

    LogQueue(Writer writer, std::size_t capacity_bytes);
    LogQueue(const LogQueue&) = delete;
    LogQueue& operator=(const LogQueue&) = delete;
    // Drops what is unwritten, so flush() first.
    ~LogQueue();

    // Returns why, once each time that the destination begins to lose lines; otherwise nothing.
    std::string post(LogLine line);
    // Runs this on the writer's thread, before the next line. It replaces a task that has not begun.
    void interject(std::function<void()> task);
    // Returns whether all was done by the deadline.
    bool flush(Instant deadline);

private:
    class State;

    std::shared_ptr<State> state_;
    std::thread thread_;
};

}  // namespace weft
