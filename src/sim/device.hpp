// What a simulated node holds, in the wire's own terms.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "fabric/topology.hpp"
#include "sim/counter_agent.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::sim {

// In the order of the PortCounters attribute. Data counts 4-byte words.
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
    transmit_data,
    receive_data,
    transmit_packets,
    receive_packets,
    transmit_wait,
};
inline constexpr std::size_t counter_count = static_cast<std::size_t>(Counter::transmit_wait) + 1;

struct DevicePort {
    wire::PortInfo info;
    Guid guid;                  // of an end port
    std::vector<Guid> aliases;  // by GUIDInfo index, as far as written; entry 0 is unused
    std::vector<Pkey> pkeys;    // as far as written
    // Blocks 1 to 4, as far as written.
    std::vector<wire::ArbitrationBlock> arbitration;
    std::array<std::uint64_t, counter_count> counters{};
    unsigned reregistrations = 0;  // ClientReregister requests received

    PortRef cable;  // the far end, which is remembered while the cable is cut
    bool cut = false;
    bool fdr10_enabled = true;
    LinkRate rate;  // the most that the cable can carry
    // The chance that a management datagram is lost on its way in here; if an attribute is named, only for that.
    double loss = 0;
    wire::AttributeId lossy_attribute;
    // Packets: unicast sent and received, then multicast.
    std::array<std::uint64_t, 4> casts{};

    [[nodiscard]] bool is_active() const { return info.state == wire::PortState::active; }
    [[nodiscard]] bool holds(Lid lid) const {
        return info.lid != Lid{} && lid.value() >> info.lmc == info.lid.value() >> info.lmc;
    }
    // The port's entry for that partition, a full one for choice.
    [[nodiscard]] std::optional<std::uint16_t> pkey_index(Pkey partition) const;
    // Makes the port support every rate up to this one.
    void support(LinkRate fastest);
    // Sets the active width and speed.
    void show(LinkRate active);
    std::uint64_t& operator[](Counter counter) { return counters[static_cast<std::size_t>(counter)]; }
    std::uint64_t operator[](Counter counter) const { return counters[static_cast<std::size_t>(counter)]; }
};

struct Device {
    wire::NodeInfo node_info;  // but for port_guid and local_port, which depend on who asks
    wire::NodeDescription description;
    wire::SwitchInfo switch_info;
    Indexed<PortNum, DevicePort> ports;  // from 0, which only switches use

    // The tables, as far as written.
    std::vector<PortNum> linear;
    absl::flat_hash_map<std::uint32_t, wire::MulticastBlock> multicast;  // by attribute modifier
    std::vector<wire::SlToVl> lane_maps;                                 // read through lane_map()

    bool powered = true;
    bool silent = false;                 // forwards, but answers nothing
    bool hides_extended_speeds = false;  // from a PortInfo request that does not ask for them
    std::optional<Duration> latency;     // for each SMP, in place of Settings::device_latency
    CounterAgent counter_agent;

    [[nodiscard]] bool is_switch() const { return node_info.node_type == static_cast<int>(NodeType::switch_node); }
    // The port that holds the LID, keys and capabilities for this one.
    [[nodiscard]] PortNum end_port(PortNum port) const { return is_switch() ? management_port : port; }

    // What the switch does with a packet, LinearFDBTop and MulticastFDBTop considered.
    [[nodiscard]] PortNum route(Lid lid) const {
        return lid <= switch_info.linear_top && lid.value() < linear.size() ? linear[lid.value()] : no_port;
    }
    [[nodiscard]] std::vector<PortNum> multicast_ports(Lid lid) const;
    // Only switches read the input.
    [[nodiscard]] const wire::SlToVl& lane_map(PortNum input, PortNum output) const;
    void set_lane_map(PortNum input, PortNum output, const wire::SlToVl& map);

    // On every port that has a capability mask.
    void set_capability(wire::Capability capability, bool present);
    // Back to power-on: what a manager can write is lost, and capacities and capabilities stay.
    void reset();
};

// A device with the capacities that the topology states, and otherwise those of current hardware.
Device make_device(const Topology& topology, NodeId id);

}  // namespace weft::sim
