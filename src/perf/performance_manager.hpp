// The service that reads every port's counters at intervals, while this manager is the master.
#pragma once

#include <functional>
#include <memory>

#include "perf/report.hpp"
#include "perf/totals/counter_totals.hpp"
#include "snapshot/service.hpp"

namespace weft::perf {

// All its work is done on its loop's thread, and every member function is for any thread.
class PerformanceManager final : public Service {
public:
    using OnSweep = std::function<void(std::shared_ptr<const Report>, const PerformanceOptions&)>;
    using WallClock = std::function<std::chrono::sys_seconds()>;
    using Completion = std::function<void(bool succeeded)>;

    // The options hold until the first snapshot brings its own. `swept` is called on the loop's thread.
    // `clock` dates the drains that it orders.
    PerformanceManager(const ServiceSetup& setup, const PerformanceOptions& options, OnSweep swept, WallClock clock);
    ~PerformanceManager() override;

    void publish(std::shared_ptr<const Snapshot> snapshot) override;
    [[nodiscard]] std::optional<wire::MadClass> mad_class() const override { return wire::MadClass::performance; }
    void receive(const Incoming& incoming) override;
    void yield(bool manager_is_busy) override;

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
    // Clears these ports' own counters too, in a sweep. `done` gets those that did not obey, of which only the totals
    // are cleared; or none if there can be no sweep.
    void clear_ports(std::vector<PortKey> ports, std::function<void(std::optional<std::vector<PortKey>>)> done);
    // Asks every agent anew what it can do and where it is.
    void forget_redirections(Completion done = {});
    void forget_absent_nodes(Completion done = {});

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft::perf
