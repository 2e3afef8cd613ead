// weftd --dry-run: a real daemon takes the fabric over from whoever has it, but on an Overlay, so that nothing is
// written. Its SA hears no request, and only states the stored memberships, on which the MFTs depend.
#pragma once

#include <functional>
#include <optional>

#include "daemon/daemon.hpp"
#include "daemon/dry_run/forecast.hpp"
#include "daemon/dry_run/overlay.hpp"

namespace weft {

// Destroy it with its loops at rest.
class DryRun {
public:
    // It starts by itself, and calls `finished` on the manager's loop. The storage must be one that writes no file.
    DryRun(Loops loops, Transport& transport, Storage& storage, const Config& config, const Log& log,
           std::function<void()> finished);

    [[nodiscard]] const Overlay& overlay() const { return overlay_; }
    [[nodiscard]] Forecast forecast() const;

private:
    void note_first_plan();
    void check();
    [[nodiscard]] bool is_at_rest() const;

    EventLoop& loop_;
    std::shared_ptr<const Config> config_;
    std::function<void()> finished_;
    Overlay overlay_;
    Daemon daemon_;
    const Manager& manager_ = daemon_.manager();

    std::optional<Plan> first_plan_;  // it tells whether the LFTs that were found are kept; later plans build on it
    Instant began_;
    Instant last_busy_;
    Timer checker_;
};

// A whole dry run on real threads, from a copy of the port's cache folder. Fails if a newer release wrote that folder.
Result<Forecast> run_dry(Transport& transport, const Config& config, const Log& log);

}  // namespace weft
