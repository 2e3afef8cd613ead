// How the daemon uses the host's processors and memory.
#pragma once

#include "base/event_loop.hpp"

namespace weft {

// A packet passes through several threads. Where they share a processor, each would interrupt the one before it for
// every packet; this lets each finish its batch. Call it before any other thread exists. It keeps an operator's choice
// of policy.
void take_turns_on_processors();

// Gives freed memory back to the system once a change is over. The allocator would keep it for the thread that freed
// it, so each thread's peak would add to the others'.
class MemoryReturn {
public:
    explicit MemoryReturn(EventLoop& loop);

    // For any thread.
    void note_change() { changed_.signal(); }

private:
    Timer calm_;
    Wakeup changed_;
};

}  // namespace weft
