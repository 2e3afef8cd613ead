#pragma once

#include <functional>
#include <optional>

#include "daemon/dry_run/forecast.hpp"
#include "daemon/dry_run/overlay.hpp"
#include "sa/administrator.hpp"
#include "sm/manager.hpp"

namespace weft {

// The real manager, taking the fabric over from whoever has it, on an Overlay. The SA hears no request: it is there to
// state the stored memberships, on which the multicast tables depend. Destroy it with its loops at rest.
class DryRun {
public:
    // It starts by itself, and calls `finished` on `loop`. The storage must be one that writes no file.
    DryRun(EventLoop& loop, EventLoop& planning, Transport& transport, Storage& storage, const Config& config,
           const Log& log, std::function<void()> finished);
    DryRun(const DryRun&) = delete;
    DryRun& operator=(const DryRun&) = delete;
    ~DryRun() { overlay_.stop(); }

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
    sa::Administrator administrator_;
    Manager manager_;

    std::optional<Plan> first_plan_;  // later ones only follow it up
    Instant began_;
    Instant busy_;
    Timer checker_;
};

}  // namespace weft
