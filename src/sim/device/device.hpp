// The state of one simulated node: the attributes and tables that a manager can read and write, and the faults that a
// test has given it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "base/time.hpp"
#include "fabric/topology.hpp"
#include "sim/device/congestion_agent.hpp"
#include "sim/device/pma.hpp"
#include "sim/device/virtualization.hpp"
#include "wire/counter.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::sim {

struct DevicePort {
    wire::PortInfo info;
    Guid guid;                  // of an end port
    std::vector<Guid> aliases;  // by GUIDInfo index, up to the last written; entry 0 is unused
    std::vector<Pkey> pkeys;    // up to the last entry written
    // The VL arbitration blocks 1 to 4, up to the last written.
    std::vector<wire::VlArbitrationBlock> arbitration;
    // By wire::Counter. As on hardware, the two for data count words of 4 bytes.
    std::array<std::uint64_t, wire::counter_count> counters{};
    unsigned reregistrations = 0;  // ClientReregister requests received
    Virtualization virtualization;

    PortRef cable;  // the far end, which is remembered while the cable is cut
    bool cut = false;
    bool fdr10_enabled = true;
    LinkRate rate;  // the most that the cable can carry
    // The chance that a MAD is lost as it comes in at this port. If `lossy_attribute` is set, only MADs of that
    // attribute are.
    double loss = 0;
    wire::AttributeId lossy_attribute;

    [[nodiscard]] bool is_active() const { return info.state == wire::PortState::active; }
    [[nodiscard]] bool holds(Lid lid) const {
        return info.lid != Lid{} && lid.value() >> info.lmc == info.lid.value() >> info.lmc;
    }
    // As holds(), or it is the own LID of an Active virtual port.
    [[nodiscard]] bool answers_to(Lid lid) const { return holds(lid) || virtualization.addressee(lid, {}) != 0; }
    // Of the port itself, or of one of its virtual ports.
    [[nodiscard]] const std::vector<Pkey>& pkeys_of(std::uint16_t virtual_port) const {
        return virtual_port == 0 ? pkeys : virtualization.ports.at(virtual_port).pkeys;
    }
    [[nodiscard]] Lid lid_of(std::uint16_t virtual_port) const;
    // The index of that partition in the P_Key table, preferring a full member's entry.
    [[nodiscard]] std::optional<std::uint16_t> pkey_index(Pkey partition, std::uint16_t virtual_port = 0) const;
    // Makes the port support every rate up to this one.
    void support(LinkRate fastest);
    // Sets the active width and speed.
    void show(LinkRate active);
    std::uint64_t& operator[](wire::Counter counter) { return counters[index_of(counter)]; }
    std::uint64_t operator[](wire::Counter counter) const { return counters[index_of(counter)]; }
};

struct Device {
    wire::NodeInfo node_info;  // port_guid and local_port are filled in for each request
    wire::NodeDescription description;
    wire::SwitchInfo switch_info;
    Indexed<PortNum, DevicePort> ports;  // from 0, which only switches use

    // The LFT, MFT and SL2VL tables. Entries that were never written are not stored.
    std::vector<PortNum> lft;
    absl::flat_hash_map<std::uint32_t, wire::MftBlock> mft;  // by attribute modifier
    std::vector<wire::Sl2VlTable> sl2vl_tables;              // read through sl2vl()

    bool powered = true;
    bool silent = false;                 // forwards, but answers nothing
    bool hides_extended_speeds = false;  // unless the PortInfo modifier asks for them
    std::optional<Duration> latency;     // for each SMP, in place of Settings::device_latency
    Pma pma;
    CongestionAgent congestion;

    [[nodiscard]] bool is_switch() const { return node_info.node_type == static_cast<int>(NodeType::switch_node); }
    // The port that holds the LID, keys and capabilities for this one.
    [[nodiscard]] PortNum end_port(PortNum port) const { return is_switch() ? management_port : port; }

    // What the switch does with a packet, LinearFDBTop and MulticastFDBTop considered.
    [[nodiscard]] PortNum route(Lid lid) const {
        return lid <= switch_info.lft_top && lid.value() < lft.size() ? lft[lid.value()] : no_port;
    }
    [[nodiscard]] std::vector<PortNum> multicast_ports(Lid lid) const;
    // An adapter ignores `input`.
    [[nodiscard]] const wire::Sl2VlTable& sl2vl(PortNum input, PortNum output) const;
    void set_sl2vl(PortNum input, PortNum output, const wire::Sl2VlTable& map);

    // Sets or clears it on every end port.
    void set_capability(wire::Capability capability, bool present);
    // Back to power-on: what a manager can write is lost, and capacities and capabilities stay.
    void reset();
};

// A device with the capacities that the topology states, and otherwise those of current hardware.
Device make_device(const Topology& topology, NodeId id);

}  // namespace weft::sim
