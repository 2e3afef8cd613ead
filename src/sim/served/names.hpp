// How the simulator's console and `weft sim run --at` name nodes and ports.
#pragma once

#include <optional>
#include <string_view>

#include "base/result.hpp"
#include "fabric/topology.hpp"

namespace weft::sim {

struct Target {
    NodeId node;
    std::optional<PortNum> port;
};

// Takes a node, and perhaps a port, off the front of the text: "leaf 7"[3], leaf7[3] or leaf7.
// A node is named as Topology::name() has it, by its description, its GUID, or an ibnetdiscover name like
// S-0002c90300001234.
Result<Target> take_target(const Topology& topology, std::string_view& text);

// The node that a client program runs on. The whole text is the name, so it needs no quotes. An empty text means the
// first adapter.
Result<Target> find_client_node(const Topology& topology, std::string_view text);

}  // namespace weft::sim
