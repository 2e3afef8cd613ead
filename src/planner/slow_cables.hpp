// Keeps routes off cables that have retrained at a lower rate.
//
// Such a cable is treated as a drained one: only its own routes move, and they come back when it is fast again. To
// route afresh for the new rate would move half of all LFT entries.
#pragma once

#include <cstdint>
#include <set>

#include "fabric/switch_versions.hpp"

namespace weft {

class SlowCables {
public:
    // Notes the rates in a later copy of the Topology. Returns true if a cable that had always been slower than its
    // switch's others has become faster. The engine gave it few routes, so it should run again.
    bool follow(const Topology& topology);

    // The same fabric, with the slow cables held out of routing wherever their switches can spare them.
    [[nodiscard]] Topology held_out(Topology topology) const;

    // Accepts the cables that are slow now. They stay in use until their rate changes again.
    void tolerate() { slow_.clear(); }
    [[nodiscard]] bool empty() const { return slow_.empty(); }

private:
    struct Cable {
        SwitchPort far;
        std::uint32_t megabits = 0;
        std::uint32_t best = 0;  // the highest rate since it was first seen
    };

    [[nodiscard]] double rate_share(SwitchPort end) const;
    [[nodiscard]] bool is_worth_avoiding(const Topology& topology, SwitchPort end) const;

    SwitchVersions versions_;
    Indexed<SwitchId, Indexed<PortNum, Cable>> cables_;  // by each end, also of cables that are down
    std::set<SwitchPort> slow_;                          // by their lesser end
};

// The rate of the fastest cable from this switch to another.
std::uint32_t fastest_trunk(const Topology& topology, SwitchId at);

}  // namespace weft
