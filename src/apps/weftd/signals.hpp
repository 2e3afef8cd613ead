#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace weft {

// In this thread and all that it starts.
void block_signal(int number);

// Holds back the daemon's signals in this thread and all that it starts. Make it before any other thread exists.
sigset_t block_signals();

// Calls the handler, on a thread of its own, for each of the blocked signals.
class SignalThread {
public:
    SignalThread(const sigset_t& signals, std::function<void(int)> handler);
    SignalThread(const SignalThread&) = delete;
    SignalThread& operator=(const SignalThread&) = delete;
    ~SignalThread();

private:
    std::jthread thread_;
};

}  // namespace weft
