// Resolves the name that an operator types to a node or a port.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Accepts "leaf07", "leaf07:12", "leaf07[12]", and anything that Topology::name() returns. A node may be given by its
// GUID, a port GUID, a LID, its description, or a part of that which no other node has.
// The result's port is `no_port` if none was named. A host's LID or port GUID names that port.
Result<PortRef> look_up(const Topology& topology, std::string_view text);

// The message for an ambiguous name: `"leaf" matches 2 nodes: leaf01, leaf02`. It lists at most eight.
std::string list_choices(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes);

}  // namespace weft
