// The first stage of check_cabling(): works out which device each node of a plan is. A name that only one device has
// decides, then a GUID, and last the cables, for devices that were replaced or have no name yet.
#pragma once

#include "fabric/cabling/check.hpp"
#include "fabric/lookup.hpp"

namespace weft {

struct Identities {
    // For each cable of the plan, its `from` and `to`. None for an end whose node is not on the fabric.
    std::vector<std::array<PortRef, 2>> ends;
    // A host is found even if some of its rails are not.
    Indexed<PlannedNodeId, bool> is_found;
    // For a node that is not on the fabric: the one that the topology remembers by that name or GUID, if any.
    Indexed<PlannedNodeId, NodeId> departed;
    Indexed<NodeId, bool> is_planned;
    std::vector<CablingNote> notes;
    Diagnostics errors;
};

Identities identify(const CablingPlan& plan, const Topology& topology, const NodeNames& names,
                    const OwnDescriptions& own);

// More errors than this about one plan help nobody.
inline constexpr std::size_t most_plan_errors = 20;

}  // namespace weft
