// Says which nodes a message is about, in the form that the log keeps with its events.
#pragma once

#include <span>

#include "base/log.hpp"
#include "fabric/topology.hpp"

namespace weft {

Mention mention_of(const Topology& topology, NodeId node);
Mention mention_of(const Topology& topology, EndPortId port);

// The port's node, and the one at the far end of its cable or the host that was there last. With `no_port` or a
// switch's port 0 it is only the node, and for "nowhere" it is empty.
Mentions mentions_at(const Topology& topology, PortRef port);
// The same for each, with no node twice.
Mentions mentions_at(const Topology& topology, std::span<const PortRef> ports);

}  // namespace weft
