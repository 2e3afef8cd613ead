#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft {

// Finds what an operator means by "leaf07", "leaf07:12", "leaf07[12]", or by anything that Topology::name() gives. A
// node goes by its GUID or a port's, by a LID, by its description, or by a part of that which no other node has.
// The port is `no_port` if none is named. A host's LID or port GUID names that port.
Result<PortRef> look_up(const Topology& topology, std::string_view text);

// For a name that is ambiguous: `"leaf" fits 2 nodes: leaf01, leaf02`, with as many of them as anyone would read.
std::string list_choices(const Topology& topology, std::string_view name, const std::vector<NodeId>& nodes);

}  // namespace weft
