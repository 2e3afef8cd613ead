#include "apps/weftd/link_wait.hpp"

namespace weft {

bool LinkWait::pause() {
    if (!systemd_) {
        log_.report({"W1008", "None of this host's ports has a link yet. The first that gets one will be taken.",
                     "If that lasts, check the cables and the switch. To choose a port yourself, give -g."});
        detachment_.complete();
        systemd_.emplace();
    }
    systemd_->report("Waiting for a port to get a link");
    constexpr timespec moment{0, 500'000'000};
    const int number = ::sigtimedwait(&signals_, nullptr, &moment);
    was_told_to_reload_ |= number == SIGHUP;
    return number != SIGTERM && number != SIGINT;
}

}  // namespace weft
