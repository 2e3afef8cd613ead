// The wanted PortInfo and SwitchInfo, as a function of the configuration and the topology.
#pragma once

#include "sm/context.hpp"

namespace weft {

// What a switch's port 0 can carry.
LinkTraits management_traits(const wire::PortInfo& port, const wire::SwitchInfo& owner);

// Enters in the topology what the two ends of this cable can agree on.
void update_link_traits(Context& context, PortRef end);

// Whether this is a switch port that faces a host, and is to check its packets.
bool checks_partitions(const Context& context, PortRef port);

// How many lanes an enhanced port 0 is to use: never more than it has, which no switch is known to accept.
unsigned port0_lanes(const Context& context, NodeId node);

// The SL on which this port is to reach the SA.
Sl master_sm_sl(const Context& context, EndPortId port);

// Whether this present port has acknowledged the PortInfo that is wanted of it, its M_Key included. Its state does not
// count. True for a port that is given none.
bool has_acknowledged_settings(const Context& context, PortRef port);

// Lays the wanted settings over what a port has reported. It leaves the port's states alone.
void apply_settings(const Context& context, PortRef port, wire::PortInfo& info);

void apply_settings(const Config& config, wire::SwitchInfo& info);

}  // namespace weft
