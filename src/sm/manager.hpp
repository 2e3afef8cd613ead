#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "sm/demands.hpp"
#include "sm/order_outcome.hpp"
#include "sm/status.hpp"
#include "store/storage.hpp"
#include "transport/transport.hpp"
#include "wire/notice.hpp"

namespace weft {

// The subnet manager: it finds its role among the managers, and as master keeps the fabric as it should be.
// All its work is done on its loop's thread. Destroy it with its loops at rest and the transport stopped.
class Manager {
public:
    // Each is called on the loop's thread.
    struct Outlets {
        std::function<void(std::shared_ptr<const Snapshot>)> publish;  // null when it stops being master
        std::function<void(const wire::Notice&)> forward;
        std::function<void(bool succeeded)> finished;  // after stop(), or a single sweep
        std::function<void(bool busy)> busy;           // if set: as a master begins and ends each pass
        // If set: starts to read the files on another thread, which then calls reconfigure() or refuse_files().
        std::function<void()> read_files;
    };

    // Routing runs on `planning`, which may be the same loop.
    Manager(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage,
            std::shared_ptr<const Config> config, const Log& log, Outlets outlets);
    Manager(const Manager&) = delete;
    Manager& operator=(const Manager&) = delete;
    ~Manager();

    // These are for any thread.
    void start();
    // A master first hands the fabric to a standby.
    void stop();
    // An SMP of either class.
    void receive(const Incoming& incoming);
    void demand(Demand demand);
    void reconfigure(std::shared_ptr<const Config> config);
    // The answer to Outlets::read_files if the files have errors.
    void refuse_files();

    // An operator's orders, for any thread. `done` is called on the loop's thread once the fabric has acknowledged the
    // change and it is safe on disk, or with the reason and what is left.
    using Completion = OrderCompletion;
    // Reads the cabling and every table back, and mends what differs.
    void order_sweep(Completion done);
    void order_reroute(Completion done);
    // Routes leave the cable or switch until that is undone. Refused where that would cut something off.
    void order_drain(Drain what, Completion done);
    // A cable may be named by either end.
    void order_undrain(Drain what, Completion done);
    // These two hold until a restart, or a reload that changes the same setting. A priority is done when the manager
    // has the role that follows from it.
    void set_priority(std::uint8_t priority, Completion done);
    void set_sweeping(bool enabled, Completion done);
    // Done when all that was asked for before, such as a new Config, is on the fabric. A standby has nothing to do.
    void catch_up(Completion done);
    // Cables that are down are no longer missed.
    void forget_lost_cables();
    // Calls `reader` soon, on the loop's thread.
    void read_status(std::function<void(ManagerStatus)> reader);

    // For the loop's thread.
    [[nodiscard]] ManagerStatus status() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft
