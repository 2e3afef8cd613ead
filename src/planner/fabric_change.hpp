// Compares two copies of one Topology in what routes depend on, so that the planner knows whether to keep, repair or
// rebalance them.
#pragma once

#include <cstddef>

#include "fabric/topology.hpp"

namespace weft {

// A host that leaves, or returns to its old switch port, is no change: its routes stay in place.
struct FabricChange {
    bool lost_capacity = false;    // a switch, or a cable between switches, is gone or held out
    bool gained_capacity = false;  // one has arrived or returned
    bool changed_vls = false;      // such a cable has another number of VLs
    std::size_t arrived_lids = 0;  // that are new, or on another switch port
    std::size_t departed_lids = 0;

    [[nodiscard]] bool any() const {
        return lost_capacity || gained_capacity || changed_vls || arrived_lids > 0 || departed_lids > 0;
    }
};

FabricChange compare_fabrics(const Topology& before, const Topology& after);

}  // namespace weft
