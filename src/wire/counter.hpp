// The port counters of the PortCounters and PortCountersExtended attributes, and their names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::wire {

// The error counters come first. Up to transmit_wait, this is the order of the PortCounters attribute.
enum class Counter : std::uint8_t {
    symbol_errors,
    link_recoveries,
    link_downed,
    receive_errors,
    remote_physical_errors,
    relay_errors,
    transmit_discards,
    transmit_constraint_errors,
    receive_constraint_errors,
    link_integrity_errors,
    buffer_overruns,
    vl15_dropped,
    transmit_bytes,  // devices count this and receive_bytes in words of 4 bytes
    receive_bytes,
    transmit_packets,
    receive_packets,
    transmit_wait,
    unicast_transmit_packets,
    unicast_receive_packets,
    multicast_transmit_packets,
    multicast_receive_packets,
};
inline constexpr std::size_t counter_count = 21, error_counter_count = 12;

constexpr std::size_t index_of(Counter counter) { return static_cast<std::size_t>(counter); }
constexpr std::uint32_t bit_of(Counter counter) { return 1U << index_of(counter); }
constexpr bool counts_errors(Counter counter) { return index_of(counter) < error_counter_count; }

// Whether the error arises on the port's own cable. The others come from congestion, routing, partitions or a cable
// earlier on the packet's path.
constexpr bool blames_cable(Counter counter) {
    return counter <= Counter::receive_errors || counter == Counter::link_integrity_errors ||
           counter == Counter::buffer_overruns;
}

struct CounterName {
    Counter counter;
    std::string_view name;           // "symbol_errors"
    std::string_view standard_name;  // as perfquery prints it
};

// In the order of the enumeration.
inline constexpr std::array<CounterName, counter_count> counters{{
    {Counter::symbol_errors, "symbol_errors", "SymbolErrorCounter"},
    {Counter::link_recoveries, "link_recoveries", "LinkErrorRecoveryCounter"},
    {Counter::link_downed, "link_downed", "LinkDownedCounter"},
    {Counter::receive_errors, "receive_errors", "PortRcvErrors"},
    {Counter::remote_physical_errors, "remote_physical_errors", "PortRcvRemotePhysicalErrors"},
    {Counter::relay_errors, "relay_errors", "PortRcvSwitchRelayErrors"},
    {Counter::transmit_discards, "transmit_discards", "PortXmitDiscards"},
    {Counter::transmit_constraint_errors, "transmit_constraint_errors", "PortXmitConstraintErrors"},
    {Counter::receive_constraint_errors, "receive_constraint_errors", "PortRcvConstraintErrors"},
    {Counter::link_integrity_errors, "link_integrity_errors", "LocalLinkIntegrityErrors"},
    {Counter::buffer_overruns, "buffer_overruns", "ExcessiveBufferOverrunErrors"},
    {Counter::vl15_dropped, "vl15_dropped", "VL15Dropped"},
    {Counter::transmit_bytes, "transmit_bytes", "PortXmitData"},
    {Counter::receive_bytes, "receive_bytes", "PortRcvData"},
    {Counter::transmit_packets, "transmit_packets", "PortXmitPkts"},
    {Counter::receive_packets, "receive_packets", "PortRcvPkts"},
    {Counter::transmit_wait, "transmit_wait", "PortXmitWait"},
    {Counter::unicast_transmit_packets, "unicast_transmit_packets", "PortUnicastXmitPkts"},
    {Counter::unicast_receive_packets, "unicast_receive_packets", "PortUnicastRcvPkts"},
    {Counter::multicast_transmit_packets, "multicast_transmit_packets", "PortMulticastXmitPkts"},
    {Counter::multicast_receive_packets, "multicast_receive_packets", "PortMulticastRcvPkts"},
}};

constexpr std::string_view name_of(Counter counter) { return counters[index_of(counter)].name; }

}  // namespace weft::wire
