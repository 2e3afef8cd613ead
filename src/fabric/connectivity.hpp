// Answers "is there another way?" before a cable between switches is taken out of use.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "fabric/topology.hpp"

namespace weft {

// Chooses cables between switches. It is given the lesser of a cable's two ends.
using CableFilter = std::function<bool(PortRef)>;

// Which switches are joined by cables, directly or through other switches.
class Connectivity {
public:
    Connectivity(const Topology& topology, const CableFilter& is_left_out);

    [[nodiscard]] bool joins(SwitchId a, SwitchId b) { return root_of(a) == root_of(b); }
    // Counts one more cable. False if its switches were joined already.
    bool add_cable(SwitchId a, SwitchId b);
    // The same switch for all that are joined.
    SwitchId root_of(SwitchId id);

private:
    Indexed<SwitchId, SwitchId> parents_;  // a union-find forest
};

// Two of the switches at these cables that have no other way to each other, if there are such. A cable may be named by
// either end. Unusable cables are no way, and the `ignored` switch may be cut off.
std::optional<std::pair<SwitchId, SwitchId>> parted_by(const Topology& topology, const std::vector<PortRef>& cables,
                                                       const CableFilter& is_unusable, NodeId ignored = {});

}  // namespace weft
