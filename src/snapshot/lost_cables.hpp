#pragma once

#include <vector>

#include "fabric/topology.hpp"

namespace weft {

// A cable that had a link earlier in this term. A Topology holds only those that have one now.
struct LostCable {
    PortRef one_end, other_end;
    LinkTraits link;
};
using LostCables = std::vector<LostCable>;

// `now` is a later copy of `before`. A cable is no longer missed once either of its ports has a link.
LostCables still_lost(LostCables lost, const Topology& before, const Topology& now);

}  // namespace weft
