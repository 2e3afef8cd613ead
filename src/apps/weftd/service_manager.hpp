#pragma once

#include "base/event_loop.hpp"
#include "base/log_queue.hpp"
#include "sm/manager.hpp"

namespace weft {

// Messages to systemd, if that started the daemon. They go through a queue, since a busy systemd blocks their sender.
class ServiceNotifier {
public:
    // Says that the daemon is ready.
    ServiceNotifier();
    ServiceNotifier(const ServiceNotifier&) = delete;
    ServiceNotifier& operator=(const ServiceNotifier&) = delete;
    ~ServiceNotifier();

    // Feeds the watchdog too.
    void report(std::string_view status);
    void say_stopping();

private:
    LogQueue queue_;
};

// Tells systemd, if that started the daemon, that it is ready, what its role is, and that it is still alive. The
// watchdog is fed from the manager's loop, so a manager that hangs is restarted.
class ServiceManager {
public:
    // Make it once the manager holds its port: a standby is ready too, and never brings a subnet up.
    ServiceManager(EventLoop& manager_loop, const Manager& manager);
    ServiceManager(const ServiceManager&) = delete;
    ServiceManager& operator=(const ServiceManager&) = delete;
    ~ServiceManager();

private:
    void report();

    const Manager& manager_;
    ServiceNotifier systemd_;
    Duration interval_ = 2s;
    Timer timer_;
};

}  // namespace weft
