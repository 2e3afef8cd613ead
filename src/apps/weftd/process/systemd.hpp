// What weftd tells systemd, if that started it: that it is ready, what its role is, and that it is still alive.
#pragma once

#include "base/event_loop.hpp"
#include "base/log_queue.hpp"
#include "sm/manager.hpp"

namespace weft {

// Whether systemd started this very process, and awaits its messages. Then it must not detach: systemd would not wait
// for a child to stop, but kill it before it has handed the fabric over.
bool is_main_process_of_unit();

// Sends the messages through a queue, since a busy systemd blocks their sender.
class SystemdNotifier {
public:
    // Says that the daemon is ready.
    SystemdNotifier();
    ~SystemdNotifier();

    // Feeds the watchdog too.
    void report(std::string_view status);
    void say_stopping();

private:
    LogQueue queue_;
};

// Reports the manager's status at intervals. That feeds the watchdog from the manager's own loop, so a manager that
// hangs is restarted.
class SystemdReporter {
public:
    // Make it once the manager holds its port. Readiness cannot wait for SUBNET UP, which a standby never says.
    SystemdReporter(EventLoop& manager_loop, const Manager& manager);
    ~SystemdReporter();

private:
    void report();

    const Manager& manager_;
    SystemdNotifier systemd_;
    Duration interval_ = 2s;
    Timer timer_;
};

}  // namespace weft
