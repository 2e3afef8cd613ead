// The periodic sweep, which catches what traps miss, and the pings that find out when a device in quarantine answers
// again. Both run in the background, behind every other request, and only ever add to the agenda.
#pragma once

#include <list>

#include "sm/state/subnet.hpp"

namespace weft::sm {

class Poller : public SubnetAccess {
public:
    using SubnetAccess::SubnetAccess;

    void start_pings() { pinging_ = ping_for_ever(); }
    void start_sweeps();
    void stop();
    // Polls soon, whatever the interval: at most once a second.
    void sweep_soon();
    // Pings every held device now, and not when its turn comes.
    void ping_all();
    [[nodiscard]] bool is_pinging() const;

private:
    Task<> sweep_for_ever();
    Task<> watch_own_port();
    Task<> poll_switch(SwitchId id);
    Task<> poll_end_port(EndPortId id);
    Task<> ping_for_ever();
    Task<> ping(Target target);

    Alarm sweep_alarm_{loop_};
    Instant swept_;
    std::size_t next_end_port_ = 0;
    // For each port, its node's incarnation when NodeInfo last confirmed that it is Active where it is believed to be.
    Indexed<EndPortId, std::optional<std::uint32_t>> identified_;
    std::list<Task<>> pings_;
    Task<> sweeping_, watching_, pinging_;
};

}  // namespace weft::sm
