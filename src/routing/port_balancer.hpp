#pragma once

#include <functional>
#include <vector>

#include "routing/options.hpp"
#include "routing/up_down.hpp"

namespace weft {

// The operator's lists, applied to one fabric.
struct PortSettings {
    // Warns of lines that name a port to which they cannot apply.
    PortSettings(const SwitchGraph& graph, const RoutingOptions& options, Diagnostics& warnings);

    std::vector<Destination> order;
    Indexed<EndPortId, bool> ignored;  // their routes add no load
    HopWeights weights;
    Indexed<ChannelId, std::uint16_t> search_positions;
    std::uint32_t scatter_seed;
    Indexed<EndPortId, bool> unscattered;
    bool port_shifting;
};

// Gives each LID, at each switch, the way that carries the fewest hosts' LIDs for its rate. A port's LIDs go to
// different chassis, switches or cables where they can. Where there is no way there is a hole.
ForwardingTables balance_ports(const SwitchGraph& graph, const PortSettings& settings,
                               const std::function<void(SwitchId target, Ways&)>& find_ways);

}  // namespace weft
