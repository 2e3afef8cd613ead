// A service is a part of the daemon beside the subnet manager, such as the SA or the reading of counters. It learns of
// the fabric from snapshots, may send and receive the MADs of one class, and asks for changes through ManagerControl.
#pragma once

#include <memory>
#include <optional>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "snapshot/manager_control.hpp"
#include "snapshot/snapshot.hpp"
#include "transport/transport.hpp"
#include "wire/notice.hpp"

namespace weft {

// The first argument of every service's constructor. Its destructor must not use the manager, which goes first.
struct ServiceSetup {
    EventLoop& loop;  // for its own work
    Transport& transport;
    ManagerControl& manager;
    const Log& log;
};

// These functions are called on other threads than the service's own, and must not wait: they post to its loop.
// Destroy a service with that loop at rest and the transport stopped.
class Service {
public:
    Service() = default;
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    virtual ~Service() = default;

    // Each new snapshot, which holds the Config too. Null when this manager stops being the master.
    virtual void publish(std::shared_ptr<const Snapshot> snapshot) = 0;

    // The class whose MADs go to receive(): requests, responses, and its own sends that have timed out.
    [[nodiscard]] virtual std::optional<wire::MadClass> mad_class() const { return std::nullopt; }
    virtual void receive(const Incoming& /*incoming*/) {}

    // A trap that a device has sent to the manager.
    virtual void forward(const wire::Notice& /*notice*/) {}
    // The manager begins or ends a pass. Packets that can wait should do so meanwhile.
    virtual void yield(bool /*manager_is_busy*/) {}
};

}  // namespace weft
