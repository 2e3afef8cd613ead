#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "sm/demands.hpp"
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
    // Reads the whole fabric again.
    void sweep();
    void reroute();
    // Routes leave the cable or switch before it is pulled, unless something would be cut off. It lasts until undone.
    void drain(Drain what);
    void undrain(Drain what);

    // For the loop's thread.
    [[nodiscard]] ManagerStatus status() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weft
