// Turns a request into its response, with no sockets involved, so that tests can ask in virtual time.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "api/message.hpp"
#include "base/time.hpp"
#include "jobs/order_times.hpp"

namespace weft {
class Log;
class ManagerControl;
struct Config;
namespace store {
class EventLog;
}
namespace sa {
class Administrator;
}
namespace health {
class Monitor;
}
namespace perf {
class History;
class PerformanceManager;
}  // namespace perf
}  // namespace weft

namespace weft::api {

using store::EventLog;

// The parts of the daemon that the API reads and steers. All must outlive the API, which calls them from any thread.
struct Sources {
    ManagerControl& manager;
    sa::Administrator& administrator;
    perf::PerformanceManager& counters;
    health::Monitor& health;
    const perf::History& history;
    const EventLog& events;
    const Log& log;  // records who asked for each action

    struct Reloaded {
        std::shared_ptr<const Config> config;  // null if no file has changed
        Diagnostics warnings;
    };
    // The next three are empty in the demo, which has no files and no log file, and their actions are then refused.
    // `reload` reads the files and hands the new Config to the manager. Its last error sums up the others.
    std::function<Result<Reloaded, Diagnostics>()> reload;
    std::function<std::uint8_t()> log_flags;
    std::function<void(std::uint8_t)> set_log_flags;

    // Empty without peers. It takes a peer's message, and calls back with the reply or with why there is none.
    std::function<void(std::string_view message, bool is_confidential, std::function<void(Result<std::string>)>)>
        answer_peer;

    // Set only in virtual time, where a request runs the daemon's loop instead of waiting for it.
    std::function<bool(const std::function<bool()>& done, Duration limit)> run_until;
};

// What all requests share.
struct SharedState {
    Sources sources;
    Instant started = std::chrono::steady_clock::now();
    std::atomic<bool> closed = false;  // the daemon is stopping
    mutable std::mutex reading_registrations;
    mutable std::mutex previewing_routes;
    mutable std::mutex ordering_jobs;  // guards the next, and is held until the manager has the order
    mutable jobs::OrderTimes job_order_times;
};

class Responder {
public:
    explicit Responder(Sources sources) : state_{std::move(sources)} {}

    // An action blocks until it is on the fabric, so never call this from one of the daemon's loops.
    [[nodiscard]] Response answer(Request request);
    // The largest body that the request may bring, told from its other parts. Throws Refused if it has no endpoint.
    [[nodiscard]] static std::size_t most_body_bytes(Request request);
    // For a daemon that stops: ends the event streams, and every wait for the manager.
    void close() { state_.closed = true; }

private:
    SharedState state_;
};

}  // namespace weft::api
