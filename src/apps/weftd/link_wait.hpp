// While none of the host's ports has a link, weftd cannot know which one to manage from. That may last for ever, so it
// lets the launch script and the boot go on meanwhile, and answers signals.
#pragma once

#include <csignal>
#include <optional>

#include "apps/weftd/process/init_scripts.hpp"
#include "apps/weftd/process/systemd.hpp"
#include "base/log.hpp"

namespace weft {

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
    std::optional<SystemdNotifier> systemd_;
    bool was_told_to_reload_ = false;
};

}  // namespace weft
