#pragma once

#include <list>

#include "sm/context.hpp"

namespace weft {

// Catches what traps miss, and finds out when a held device answers again. It works in the background, behind every
// other request, and only ever adds to the agenda.
class Poller {
public:
    explicit Poller(Context& context) : context_(context), fabric_(context.fabric), sweep_alarm_(context.loop) {}

    void start_pings() { pinging_ = ping_for_ever(); }
    void start_sweeps();
    void stop();
    // Polls soon, whatever the interval: at most once a second.
    void sweep_soon();
    // Pings every held device now, and not when its turn comes.
    void ping_all();
    [[nodiscard]] bool is_pinging() const;

private:
    friend FramePool& frames_of(Poller& self) { return self.context_.frames; }

    Task<> sweep_for_ever();
    Task<> watch_own_port();
    Task<> poll_switch(SwitchId id);
    Task<> poll_end_port(EndPortId id);
    Task<> ping_for_ever();
    Task<> ping(Target target);

    Context& context_;
    FabricState& fabric_;
    Alarm sweep_alarm_;
    Instant swept_;
    std::size_t next_end_port_ = 0;
    // The incarnation of its node in which each port has been seen Active in its place.
    Indexed<EndPortId, std::optional<std::uint32_t>> identified_;
    std::list<Task<>> pings_;
    Task<> sweeping_, watching_, pinging_;
};

}  // namespace weft
