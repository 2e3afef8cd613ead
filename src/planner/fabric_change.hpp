#pragma once

#include <cstddef>

#include "fabric/topology.hpp"

namespace weft {

// How two copies of one Topology differ in what routes depend on. A host that leaves, or returns to its old place,
// makes no difference.
struct FabricChange {
    bool lost_capacity = false;    // a switch, or a cable between switches, is gone or held out
    bool gained_capacity = false;  // the reverse
    bool changed_lanes = false;    // such a cable has stayed, but with another number of VLs
    std::size_t arrived_lids = 0;  // that have a new place
    std::size_t departed_lids = 0;

    [[nodiscard]] bool any() const {
        return lost_capacity || gained_capacity || changed_lanes || arrived_lids > 0 || departed_lids > 0;
    }
};

FabricChange compare_fabrics(const Topology& before, const Topology& after);

}  // namespace weft
