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
// For what was restored from an earlier run.
inline constexpr Instant never_renewed = Instant::min();

class GraceTimes {
public:
    // Ends what that port last registered before `asked`.
    using Lapse = std::function<void(Guid port, Instant asked)>;

    GraceTimes(EventLoop& loop, Lapse lapse)
        : loop_(loop), lapse_(std::move(lapse)), timer_(loop, [this] { end_due(); }) {}

    // Begins one for each port that has been asked between the two. `before` may be null.
    void follow(const Snapshot* before, const Snapshot& now);
    // Hosts cannot register with a manager that is not the master.
    void cancel();

private:
    void end_due();

    EventLoop& loop_;
    Lapse lapse_;
    std::set<std::pair<Instant, Guid>> asked_;
    Timer timer_;
};

}  // namespace weft::sa
