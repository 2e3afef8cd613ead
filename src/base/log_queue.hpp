// Keeps a log destination that blocks (a pipe, a terminal, a disk, syslog) from stalling the threads that log.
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

// A bounded queue with a thread that writes to one destination. When it is full the oldest lines are dropped, and a
// line in their place says how many. Thread-safe.
class LogQueue {
public:
    // A writer must own all that it uses: if it is blocked when the queue is destroyed, its thread is left to run on.
    using Writer = std::function<std::error_code(const LogLine&)>;

    LogQueue(Writer writer, std::size_t capacity_bytes);
    LogQueue(const LogQueue&) = delete;
    LogQueue& operator=(const LogQueue&) = delete;
    // Drops what is unwritten, so flush() first.
    ~LogQueue();

    // Returns an empty string, except once each time that the destination begins to lose lines: then the cause.
    std::string post(LogLine line);
    // Runs this on the writer's thread, before the next line. It replaces a task that has not begun.
    void run_on_writer(std::function<void()> task);
    // Waits until the queue is empty. False if the deadline came first.
    bool flush(Instant deadline);

private:
    class State;

    std::shared_ptr<State> state_;
    std::thread thread_;
};

}  // namespace weft
