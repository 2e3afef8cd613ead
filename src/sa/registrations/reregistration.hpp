// After ClientReregister, Linux forgets what it had registered and never deletes it. So what a port does not register
// again within a grace time ends. A port that was not asked, or did not acknowledge, keeps everything.
#pragma once

#include <functional>
#include <set>
#include <utility>

#include "base/event_loop.hpp"
#include "snapshot/snapshot.hpp"

namespace weft::sa {

// About twice the longest pause between two of IPoIB's tries to join.
inline constexpr Duration grace_time = 30s;
// The time of renewal of a registration that was restored from an earlier run.
inline constexpr Instant never_renewed = Instant::min();

class Reregistration {
public:
    // Ends what that port last registered before `asked`.
    using Expire = std::function<void(Guid port, Instant asked)>;

    Reregistration(EventLoop& loop, Expire expire)
        : loop_(loop), expire_(std::move(expire)), timer_(loop, [this] { end_due(); }) {}

    // Starts the grace time of each port that was sent ClientReregister between these snapshots. `before` may be null.
    void follow(const Snapshot* before, const Snapshot& now);
    // For when this manager is no longer the master, so that hosts cannot register with it.
    void cancel();

private:
    void end_due();

    EventLoop& loop_;
    Expire expire_;
    std::set<std::pair<Instant, Guid>> asked_;
    Timer timer_;
};

}  // namespace weft::sa
