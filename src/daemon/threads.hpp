// Where the daemon's parts run: each on a thread of its own, or in virtual time all on one loop.
#pragma once

#include <array>
#include <thread>
#include <vector>

#include "base/event_loop.hpp"

namespace weft {

struct Loops {
    EventLoop& manager;
    EventLoop& planning;
    EventLoop& administration;
    EventLoop& counters;
    EventLoop& disk;
    EventLoop& health;

    static Loops all_on(EventLoop& loop) { return {loop, loop, loop, loop, loop, loop}; }
};

// The loops of a real daemon. The manager's runs on the caller's thread, and each other on one of its own.
class Threads {
public:
    [[nodiscard]] Loops loops() { return {manager_, planning_, administration_, counters_, disk_, health_}; }
    // For whatever writes files, so that a slow disk delays nothing else.
    [[nodiscard]] EventLoop& disk() { return disk_; }

    // Returns after stop(), with every loop at rest.
    void run() {
        const std::array others{&planning_, &administration_, &counters_, &disk_, &health_};
        std::vector<std::jthread> threads;
        threads.reserve(others.size());
        for (EventLoop* loop : others) threads.emplace_back([loop] { loop->run(); });
        manager_.run();
        for (EventLoop* loop : others) loop->stop();
    }
    void stop() { manager_.stop(); }

private:
    EventLoop manager_{EventLoop::Time::real};
    EventLoop planning_{EventLoop::Time::real};
    EventLoop administration_{EventLoop::Time::real};
    EventLoop counters_{EventLoop::Time::real};
    EventLoop disk_{EventLoop::Time::real};
    EventLoop health_{EventLoop::Time::real};
};

}  // namespace weft
