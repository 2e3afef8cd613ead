#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "perf/report.hpp"
#include "snapshot/snapshot.hpp"
#include "store/storage.hpp"
#include "transport/transport.hpp"

namespace weft::perf {

// Reads every port's counters at intervals, while this manager is master. All its work is done on its loop's thread,
// and every member function is for any thread. Destroy it with its loop at rest and the transport stopped.
class PerformanceManager {
public:
    // Each is called on the loop's thread.
    struct Outlets {
        std::function<void(std::shared_ptr<const Report>, const PerformanceOptions&)> swept;
        // `done` is to be called once, on any thread, with what went wrong: nothing if the cable is drained.
        std::function<void(Drain, std::function<void(Diagnostics)> done)> order_drain;
    };
    using Completion = std::function<void(bool succeeded)>;

    PerformanceManager(EventLoop& loop, Transport& transport, const PerformanceOptions& options, const Log& log,
                       Outlets outlets);
    PerformanceManager(const PerformanceManager&) = delete;
    PerformanceManager& operator=(const PerformanceManager&) = delete;
    ~PerformanceManager();

    // Never null.
    [[nodiscard]] std::shared_ptr<const Report> report() const;

    // An operator's commands. `done` is called on the loop's thread, once report() shows the effect.

    // A sweep that begins after this call. It fails if sweeps are off, or this manager is or ends up not master.
    void sweep(Completion done = {});
    // These two hold until a reload changes the same option.
    void enable(bool enabled, Completion done = {});
    void set_interval(std::chrono::seconds interval, Completion done = {});  // fails unless 1 to 65,535
    // Totals start again from 0. The ports' own counters are left alone.
    void clear_totals(Completion done = {});
    // Asks every agent anew what it can do and where it is.
    void forget_redirections(Completion done = {});
    void forget_absent_nodes(Completion done = {});

    // From the subnet manager and the transport.

    // Null when this manager is no longer master. Options follow the snapshot's.
    void publish(std::shared_ptr<const Snapshot> snapshot);
    // While the subnet manager is at work, a sweep sends nothing.
    void yield(bool manager_is_busy);
    void receive(const Incoming& incoming);

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft::perf
