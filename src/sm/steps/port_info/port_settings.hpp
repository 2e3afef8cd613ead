// The wanted PortInfo and SwitchInfo, as a function of the configuration and the topology.
#pragma once

#include "sm/state/subnet.hpp"

namespace weft::sm {

// What a switch's port 0 can carry.
LinkTraits management_traits(const wire::PortInfo& port, const wire::SwitchInfo& owner);

// The largest MTU of a port. Every device can carry the smallest.
Mtu usable_mtu(const wire::PortInfo& port);
// The most VLs that the port has, and that the configuration allows it.
unsigned most_vls(const Subnet& subnet, PortRef port);

// Whether this is a switch port that faces a host, and is to check its packets.
bool checks_partitions(const Subnet& subnet, PortRef port);

// How many VLs an enhanced port 0 is to use. Never more than it uses now: no switch is known to accept that.
unsigned port0_vls(const Subnet& subnet, NodeId node);

// The SL on which this port is to reach the SA.
Sl master_sm_sl(const Subnet& subnet, EndPortId port);

// Lays the wanted settings over what a port has reported. It leaves the port's states alone.
void apply_settings(const Subnet& subnet, PortRef port, wire::PortInfo& info);

void apply_settings(const Config& config, wire::SwitchInfo& info);

}  // namespace weft::sm
