// A cable that retrains at a lower rate is treated as a drained one: only its own routes move, and they return with
// its rate. To route afresh for the new rate would move half of all entries.
#pragma once

#include <cstdint>
#include <set>

#include "fabric/switch_versions.hpp"

namespace weft {

class SlowCables {
public:
    // Notes the rates in a later copy of the Topology. Returns whether a cable that was slower than its neighbours
    // from the start has now caught up, which routes have yet to profit from.
    bool follow(const Topology& topology);

    // The same fabric with the cables held out that are better left, as far as it can spare them.
    [[nodiscard]] Topology held_out(Topology topology) const;

    // Leaves those in use that are slow now, until their rate changes.
    void tolerate() { slow_.clear(); }
    [[nodiscard]] bool empty() const { return slow_.empty(); }

private:
    struct Cable {
        SwitchPort far;
        std::uint32_t megabits = 0;
        std::uint32_t best = 0;  // since it was first seen
    };

    [[nodiscard]] double health(SwitchPort end) const;
    [[nodiscard]] bool is_better_left(const Topology& topology, SwitchPort end) const;

    SwitchVersions versions_;
    Indexed<SwitchId, Indexed<PortNum, Cable>> cables_;  // by each end; those that are down too
    std::set<SwitchPort> slow_;                          // by their lesser end
};

// The rate of the fastest cable from this switch to another.
std::uint32_t fastest_trunk(const Topology& topology, SwitchId at);

}  // namespace weft
