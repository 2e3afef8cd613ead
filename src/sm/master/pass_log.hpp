// The log lines that sum passes up: "SUBNET UP" once, and "Changed" for each later event.
#pragma once

#include "sm/planning/route_planning.hpp"
#include "sm/steps/lft/lft_step.hpp"
#include "snapshot/status.hpp"

namespace weft::sm {

class PassLog : public SubnetAccess {
public:
    PassLog(Subnet& subnet, RoutePlanning& planning, LftStep& lft, ChangeTimes& change_times, Instant began)
        : SubnetAccess(subnet), planning_(planning), lft_(lft), change_times_(change_times), began_(began) {}

    // The time and the SMPs of the next line count from now.
    void begin_event() {
        began_ = loop_.now();
        smps_before_ = devices_.smps.counters().sent;
    }
    void log_subnet_up();
    // The events for what has gone and come since the last call, or since "SUBNET UP".
    void log_cabling();
    // Says nothing if no change was noted, and no LFT entry has moved.
    void log_changes();
    // From the event to the last write, for the latest line.
    [[nodiscard]] Duration last_duration() const { return last_duration_; }

private:
    std::string verdict_and_cost();

    RoutePlanning& planning_;
    LftStep& lft_;
    ChangeTimes& change_times_;
    Instant began_;
    std::uint64_t smps_before_ = 0;
    Duration last_duration_{};
    std::optional<Topology> logged_cabling_;  // none until the subnet is up
};

}  // namespace weft::sm
