// weftd blocks its signals in every thread and waits for them in one, where a handler may do anything.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace weft {

// In this thread and all that it starts.
void block_signal(int number);

// Blocks all signals that weftd handles, and returns them. Call it before any other thread exists.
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
