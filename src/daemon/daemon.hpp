// Where the parts and the threads are put together.
#pragma once

#include <functional>
#include <memory>

#include "perf/history.hpp"
#include "perf/performance_manager.hpp"
#include "sa/administrator.hpp"
#include "sm/manager.hpp"

namespace weft {

// Where each part runs. In virtual time they are all one loop.
struct Loops {
    EventLoop& manager;
    EventLoop& planning;
    EventLoop& administration;
    EventLoop& counters = administration;
    EventLoop& disk = counters;

    static Loops all_on(EventLoop& loop) { return {loop, loop, loop}; }
};

// A whole subnet manager on one port. Destroy it with its loops at rest; without a stop() before, that is a kill.
class Daemon {
public:
    // `finished` and `read_files` are called on the manager's loop: see Manager::Outlets.
    Daemon(Loops loops, Transport& transport, Storage& storage, std::shared_ptr<const Config> config, const Log& log,
           std::function<void(bool succeeded)> finished, std::function<void()> read_files = {});
    Daemon(const Daemon&) = delete;
    Daemon& operator=(const Daemon&) = delete;
    ~Daemon();

    // Fails if another manager holds the port.
    Result<Done> start();

    Manager& manager() { return manager_; }
    sa::Administrator& administrator() { return administrator_; }
    perf::PerformanceManager& counters() { return counters_; }
    // In memory, unless it is given a folder before start().
    perf::History& history() { return history_; }
    // Before start(). It is called on the manager's loop with each snapshot, and with null when that is no longer
    // master.
    void watch(std::function<void(std::shared_ptr<const Snapshot>)> watcher) { watcher_ = std::move(watcher); }

private:
    void dispatch(const Incoming& incoming);

    Transport& transport_;
    std::function<void(std::shared_ptr<const Snapshot>)> watcher_;
    sa::Administrator administrator_;
    perf::History history_;
    perf::PerformanceManager counters_;
    Manager manager_;
};

// The loops of a real daemon. The manager's runs on the caller's thread, and each other on one of its own.
class Threads {
public:
    [[nodiscard]] Loops loops() { return {manager_, planning_, administration_, counters_, disk_}; }
    // For whatever writes files, so that a slow disk delays nothing else.
    [[nodiscard]] EventLoop& disk() { return disk_; }

    // Returns after stop(), with every loop at rest.
    void run();
    void stop() { manager_.stop(); }

private:
    EventLoop manager_{EventLoop::Time::real};
    EventLoop planning_{EventLoop::Time::real};
    EventLoop administration_{EventLoop::Time::real};
    EventLoop counters_{EventLoop::Time::real};
    EventLoop disk_{EventLoop::Time::real};
};

}  // namespace weft
