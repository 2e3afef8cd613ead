// Chooses output ports, once an engine has said which next hops are equally good. Each switch counts the routes on each
// of its ports and takes the least loaded. The operator's files of orders, weights and ignored ports apply here.
#pragma once

#include <vector>

#include "routing/engines/next_hops.hpp"
#include "routing/options.hpp"

namespace weft {

// The operator's lists of GUIDs, resolved against one fabric.
struct PortSettings {
    explicit PortSettings(const SwitchGraph& graph, const RoutingOptions& options = {});

    Diagnostics warnings;              // of lines that name a port to which they cannot apply
    std::vector<Destination> order;    // in which they are routed
    Indexed<EndPortId, bool> ignored;  // their routes add no load
    HopWeights weights;
    Indexed<ChannelId, std::uint16_t> search_positions;  // of equally loaded channels, the lowest is taken
    std::uint32_t scatter_seed;
    Indexed<EndPortId, bool> unscattered;
    bool port_shifting;
    std::stop_token stop;
};

// Gives each LID, at each switch, the next hop that carries the fewest hosts' LIDs for its rate. The LIDs of one port
// go to different chassis, switches or cables where they can. An entry stays empty if `find_next_hops` offers nothing.
Lfts balance_ports(const SwitchGraph& graph, const PortSettings& settings, const NextHopFinder& find_next_hops);

}  // namespace weft
