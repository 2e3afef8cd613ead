// Reads the files again and hands the result to the manager: for `weft reload`, for SIGHUP, and when the manager asks.
#pragma once

#include <mutex>
#include <thread>

#include "api/service.hpp"
#include "config/reloader.hpp"
#include "sm/manager.hpp"

namespace weft {

class Reloading {
public:
    // `accepted` is told of each new Config.
    Reloading(Reloader& reloader, Manager& manager, const Log& log, std::function<void(const Config&)> accepted);
    Reloading(const Reloading&) = delete;
    Reloading& operator=(const Reloading&) = delete;
    ~Reloading() { loop_.stop(); }

    // For any thread.
    Result<api::Sources::Reloaded, Diagnostics> reload();
    // Returns at once. The files are read on a thread of their own, since they may lie on a server that hangs.
    void read_for_takeover() { wakeup_.signal(); }

private:
    void hand_over(Reloader::Outcome outcome);
    void read_quietly();

    Reloader& reloader_;
    Manager& manager_;
    const Log& log_;
    std::function<void(const Config&)> accepted_;
    std::mutex mutex_;
    std::vector<std::string> last_lines_;

    EventLoop loop_{EventLoop::Time::real};
    Wakeup wakeup_{loop_, [this] { read_quietly(); }};
    std::jthread thread_{[this] { loop_.run(); }};
};

}  // namespace weft
