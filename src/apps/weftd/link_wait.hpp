#pragma once

#include <csignal>
#include <optional>

#include "apps/weftd/process.hpp"
#include "apps/weftd/service_manager.hpp"
#include "base/log.hpp"

namespace weft {

// The time before any of the host's ports has a link, when it is not yet known which one to manage from. That may last
// for ever, so neither the launch script nor the boot is kept waiting.
class LinkWait {
public:
    LinkWait(const Log& log, Detachment& detachment, const sigset_t& signals)
        : log_(log), detachment_(detachment), signals_(signals) {}

    // Lets a moment pass. False if the daemon is told to stop.
    bool pause();
    [[nodiscard]] bool was_told_to_reload() const { return was_told_to_reload_; }

private:
    const Log& log_;
    Detachment& detachment_;
    const sigset_t& signals_;
    std::optional<ServiceNotifier> systemd_;
    bool was_told_to_reload_ = false;
};

}  // namespace weft
