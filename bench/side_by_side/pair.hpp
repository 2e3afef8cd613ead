// Two managers on one fabric: how long hosts go without an SA when the master changes.
#pragma once

#include "trial.hpp"

namespace weft::bench {

inline Words pair_rows() {
    return {"From a restart until the SA answers", "From `weft handover` until the farthest host gets a path",
            "From `kill -9` of the master to the same point", "Add 8 hosts to a tenant, acknowledged and replicated"};
}

// A figure for each of those rows. `hosts` are all of the fabric's, and the rig's manager must have brought it up.
std::vector<Figure> try_pair(Rig& rig, const Contender& contender, const Words& command,
                             const std::vector<NodeId>& hosts);

}  // namespace weft::bench
