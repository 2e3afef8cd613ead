// Switch ports behind which no device is known, and what the installed tables send there. After a restart or a
// takeover, that is all there is to know of a host that is away, or of a device that forwards but does not answer.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "sm/fabric_state.hpp"

namespace weft {

struct LooseEnd {
    SwitchPort at;
    bool is_silent = false;    // Active, so something behind it still takes packets
    std::vector<Lid> unowned;  // routed there, and of no known port
    std::vector<Lid> foreign;  // routed there, though their port is elsewhere
    bool passes_on = false;    // some of the latter are hosts', so it leads to a switch that forwards for others

    // Whether it carries the LIDs of one unknown port, and nothing else.
    [[nodiscard]] bool leads_to_one_port(std::uint8_t lmc) const;
};

[[nodiscard]] bool is_silent_end(const FabricState& fabric, SwitchPort at);
[[nodiscard]] std::vector<LooseEnd> silent_ends(const FabricState& fabric);

// The unowned LIDs that may come out of a silent switch again, by a table that no plan can allow for. Like foreign
// ones, they could close a credit loop.
[[nodiscard]] std::set<Lid> lids_that_may_pass_through(const FabricState& fabric, const std::vector<LooseEnd>& ends);

// Enters an absent host wherever the tables deliver one port's LIDs to a loose end. It is then routed like a host that
// left while the manager ran. Hosts whose link is down count only with `also_away`.
void add_stand_ins(FabricState& fabric, std::uint8_t lmc, bool also_away);
[[nodiscard]] inline bool is_stand_in(const Topology& topology, EndPortId id) { return id && !topology[id].guid; }

}  // namespace weft
