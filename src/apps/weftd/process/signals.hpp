// weftd blocks its signals in every thread and waits for them in one, where a handler may do anything.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace weft {

// Blocks them in this thread and in all that it starts, and returns them as a set.
sigset_t block_signals(std::initializer_list<int> numbers);

// Calls the handler, on a thread of its own, for each of the blocked signals.
class SignalThread {
public:
    SignalThread(const sigset_t& signals, std::function<void(int)> handler);
    ~SignalThread();

private:
    std::jthread thread_;
};

}  // namespace weft
