#include "apps/weftd/process/systemd.hpp"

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

std::string summary_of(const ManagerStatus& status) {
    if (status.troubles.empty()) return role_of(status);
    const std::string trouble = to_string(status.troubles.front());
    return "In trouble: " + trouble.substr(0, trouble.find('\n'));
}

constexpr std::size_t notification_bytes = 64 << 10;

// The queue adds a warning when it has dropped lines, which is not for systemd.
std::error_code notify(const LogLine& message) {
    if (message.severity == Severity::info) ::sd_notify(0, message.text.c_str());
    return {};
}

LogLine notification(std::string text) { return {.severity = Severity::info, .text = std::move(text)}; }

}  // namespace

bool is_main_process_of_unit() {
    const auto names_this_process = [](const char* variable) {
        const char* pid = std::getenv(variable);
        return pid != nullptr && pid == std::to_string(::getpid());
    };
    // Before version 248, systemd sets only the second.
    return std::getenv("NOTIFY_SOCKET") != nullptr &&
           (names_this_process("SYSTEMD_EXEC_PID") || names_this_process("WATCHDOG_PID"));
}

SystemdNotifier::SystemdNotifier() : queue_(notify, notification_bytes) {
    queue_.post(notification(fmt::format("READY=1\nMAINPID={}", ::getpid())));
}

SystemdNotifier::~SystemdNotifier() { queue_.flush(std::chrono::steady_clock::now() + 1s); }

void SystemdNotifier::report(std::string_view status) {
    queue_.post(notification(fmt::format("WATCHDOG=1\nSTATUS={}", status)));
}

void SystemdNotifier::say_stopping() { queue_.post(notification("STOPPING=1")); }

SystemdReporter::SystemdReporter(EventLoop& manager_loop, const Manager& manager)
    : manager_(manager), timer_(manager_loop, [this] { report(); }) {
    // sd_watchdog_enabled() would say no to a daemon that has detached, since its process ID has changed.
    const char* watchdog = std::getenv("WATCHDOG_USEC");
    if (const auto limit = parse_number(watchdog != nullptr ? watchdog : ""))
        interval_ = std::chrono::microseconds(std::clamp<std::uint64_t>(*limit / 4, 1'000, 2'000'000));
    if (std::getenv("NOTIFY_SOCKET") != nullptr) timer_.start_after({});
}

SystemdReporter::~SystemdReporter() { systemd_.say_stopping(); }

void SystemdReporter::report() {
    systemd_.report(summary_of(manager_.status()));
    timer_.start_after(interval_);
}

}  // namespace weft
