// Reads the configuration files again and hands the result to the manager: for `weft reload`, for SIGHUP, and for a
// manager that is about to take over, whose files may have changed while it stood by.
#pragma once

#include <mutex>
#include <thread>

#include "api/responder.hpp"
#include "config/reloader.hpp"
#include "daemon/files/cache_folder.hpp"
#include "sm/manager.hpp"

namespace weft {

class Reloading {
public:
    Reloading(Reloader& reloader, Manager& manager, CacheFolder& cache)
        : reloader_(reloader), manager_(manager), cache_(cache) {}
    ~Reloading() { loop_.stop(); }

    // For any thread.
    Result<api::Sources::Reloaded, Diagnostics> reload();
    // Returns at once. The files are read on a thread of their own, since they may lie on a server that hangs.
    void read_for_takeover() { wakeup_.signal(); }
    // The same, only to compare them with the policy that this manager shares with its peers.
    void look_at_files() { look_.signal(); }

private:
    void pass_to_cache(Reloader::Outcome outcome);
    void read_quietly();
    void preview();

    Reloader& reloader_;
    Manager& manager_;
    CacheFolder& cache_;
    std::mutex mutex_;
    std::vector<std::string> last_lines_;  // what the last quiet reading would have logged

    EventLoop loop_{EventLoop::Time::real};
    Wakeup wakeup_{loop_, [this] { read_quietly(); }};
    Wakeup look_{loop_, [this] { preview(); }};
    std::jthread thread_{[this] { loop_.run(); }};
};

}  // namespace weft
