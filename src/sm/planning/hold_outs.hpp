// Decides which cables are held out of routing: drained ones, flapping ones, those of a faulty switch that has no
// hosts, and those that an order is about to take down. It keeps just enough of them in use that nothing is cut off.
#pragma once

#include <set>

#include "sm/discovery/topology_editor.hpp"

namespace weft::sm {

class HoldOuts : public SubnetAccess {
public:
    HoldOuts(Subnet& subnet, TopologyEditor& editor) : SubnetAccess(subnet), editor_(editor) {}

    // The ports that are about to be disabled or reset.
    void expect_down(std::vector<PortRef> ports) { going_down_ = std::move(ports); }
    void apply();
    // Call this when no routing was found. The next apply() then holds out less, so that a drain cannot stop a repair.
    // False once there is nothing left to try.
    bool hold_out_less();
    // A routing was found for what is held out now.
    void confirm();
    // Whether it holds out nothing, since no routing was found otherwise.
    [[nodiscard]] bool has_given_up() const { return attempt_ > drains_spared_singly(); }

    // Whether routes could leave that cable or switch too, with nothing cut off.
    [[nodiscard]] Result<Done> admit(Drain drain) const;
    // Set if routes have to use it in spite of its drain.
    [[nodiscard]] std::optional<Diagnostic> why_in_use(Drain drain) const;

private:
    // One end of each cable, those that are least trusted last.
    [[nodiscard]] std::vector<PortRef> candidates() const;
    [[nodiscard]] std::size_t drains_spared_singly() const;
    [[nodiscard]] bool is_spared(std::size_t drain) const;

    TopologyEditor& editor_;
    std::set<PortRef> held_, confirmed_;
    // Attempt 0 holds out all candidates. Each further attempt ignores one drain, the newest first, and the last
    // holds out nothing.
    std::size_t attempt_ = 0;
    bool is_retrying_ = false;
    std::vector<PortRef> going_down_;
    std::pair<std::vector<Drain>, std::vector<PortRef>> attempted_for_;
    Timer release_{loop_, [this] { agenda_.alarm.ring(); }};  // for when a flapping cable is trusted again
};

}  // namespace weft::sm
