// What the API answers, apart from how requests arrive. openapi.json describes it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace weft {
class Log;
class ManagerControl;
struct Config;
namespace sa {
class Administrator;
}
namespace perf {
class History;
class PerformanceManager;
}  // namespace perf
}  // namespace weft

namespace weft::api {

class EventLog;

// What the API speaks for. All of it must outlive the Service, and each function is called from any thread.
struct Sources {
    ManagerControl& manager;
    sa::Administrator& administrator;
    perf::PerformanceManager& counters;
    const perf::History& history;
    const EventLog& events;
    const Log& log;  // for the actions that are asked for

    // Where the process has no files to read or log to steer, these are empty, and their actions are refused.
    struct Reloaded {
        std::shared_ptr<const Config> config;  // null if no file has changed
        Diagnostics warnings;
    };
    // It hands a new Config to the manager. The last of its errors sums them up.
    std::function<Result<Reloaded, Diagnostics>()> reload;
    std::function<std::uint8_t()> log_flags;
    std::function<void(std::uint8_t)> set_log_flags;

    // Only in virtual time: runs the daemon's loop in place of waiting for it. As EventLoop::run_until.
    std::function<bool(const std::function<bool()>& done, Duration limit)> run_until;
};

struct Request {
    std::string method = "GET";
    std::string path;
    std::multimap<std::string, std::string> parameters;
    std::string caller;                  // for the log; empty unless the caller may act
    std::function<bool()> is_abandoned;  // if set, whether the caller has gone
};

struct Response {
    // False once the client has gone. Empty text only asks that.
    using Writer = std::function<bool(std::string_view)>;

    int status = 200;
    std::string content_type = "application/json";
    std::string body;
    std::function<void(const Writer&)> stream;  // if set, it makes the body, piece by piece
    bool is_endless = false;                    // the stream ends only when its Writer fails
};

// It builds nothing until it is asked, and never makes the manager wait.
class Service {
public:
    explicit Service(Sources sources);
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service();

    // For any thread but those of the daemon's loops. An action blocks until it is on the fabric.
    [[nodiscard]] Response answer(const Request& request);
    // Ends all waiting, for a daemon that stops.
    void close();

    struct State;

private:
    std::unique_ptr<State> state_;
};

}  // namespace weft::api
