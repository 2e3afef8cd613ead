#include "apps/weftd/service_manager.hpp"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace weft {
namespace {

const char* role_of(const ManagerStatus& status) {
    switch (status.state) {
        case wire::SmState::master: return status.subnet_is_up ? "Master; the subnet is up" : "Master";
        case wire::SmState::standby: return "Standing by";
        case wire::SmState::discovering: return "Discovering the fabric";
        default: return "Not active";
    }
}

}  // namespace

ServiceManager::ServiceManager(EventLoop& manager_loop, const Manager& manager)
    : manager_(manager), timer_(manager_loop, [this] { report(); }) {
    // Not sd_watchdog_enabled(), which denies it to a daemon that has detached.
    const char* watchdog = std::getenv("WATCHDOG_USEC");
    if (const auto limit = parse_number(watchdog != nullptr ? watchdog : ""))
        interval_ = std::chrono::microseconds(std::clamp<std::uint64_t>(*limit / 4, 1'000, 2'000'000));
    if (::sd_notifyf(0, "READY=1\nMAINPID=%d", ::getpid()) != 0) timer_.start_after({});
}

ServiceManager::~ServiceManager() { ::sd_notify(0, "STOPPING=1"); }

void ServiceManager::report() {
    ::sd_notifyf(0, "WATCHDOG=1\nSTATUS=%s", role_of(manager_.status()));
    timer_.start_after(interval_);
}

}  // namespace weft
