// Loose ends: switch ports behind which no device is known, and the LIDs that the LFTs send there. After a restart or a
// takeover, that is all there is to know of a host that is away, or of a device that forwards but does not answer SMPs.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "sm/state/fabric_state.hpp"

namespace weft::sm {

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

// The unowned LIDs that a silent switch may send on to known ones. Its LFT cannot be read, so no plan can allow for
// that, and such routes could close a credit loop.
[[nodiscard]] std::set<Lid> lids_that_may_pass_through(const FabricState& fabric, const std::vector<LooseEnd>& ends);

// The loose ends at which the LFTs deliver the LIDs of exactly one unknown port: a host that is away or silent. Those
// whose link is down count only with `also_away`.
[[nodiscard]] std::vector<LooseEnd> ends_of_absent_hosts(const FabricState& fabric, std::uint8_t lmc, bool also_away);
// A stand-in is the topology's entry for such a host. It has LIDs and a place, but no GUID.
[[nodiscard]] inline bool is_stand_in(const Topology& topology, EndPortId id) { return id && !topology[id].guid; }

}  // namespace weft::sm
