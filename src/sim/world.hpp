// The simulator's whole state, and the functions by which its parts call each other. Nothing outside sim/ includes
// this.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <random>

#include "sim/event_queue.hpp"
#include "sim/fabric.hpp"
#include "sim/host/kernel.hpp"
#include "sim/link/datagram.hpp"

namespace weft::sim {

// A trap that has been raised and not yet repressed.
struct OpenTrap {
    std::uint64_t transaction;
    wire::Notice notice;
};

// What the simulator tracks about a port beyond what a manager can read, mostly to judge whether a refusal is excused.
struct PortHistory {
    std::uint32_t trainings = 0;  // a training completes only if no other has begun since
    std::uint32_t changes = 0;    // counts its changes of PortState
    // The port that was last told this port's present state, and when. `read_at` is Instant::max() if nobody has been.
    PortRef reader;
    Instant read_at;
    std::optional<Instant> lease_ends;  // of its M_Key
    Instant rekeyed_at;
    bool interrupted = false;  // its link went down while it was being brought up, and it has not been Active since
};

struct DeviceHistory {
    Indexed<PortNum, PortHistory> ports;
    std::uint32_t boots = 0;  // counts each loss of power, and each return
    unsigned waiting_smps = 0;
    Instant busy_until;
    Instant relaying_until;
    Fabric::Rewriter rewriter;
    unsigned waiting_queries = 0;  // at its PMA
};

class World {
public:
    World(EventLoop& event_loop, const Topology& given, const Settings& chosen);

    Device& operator[](NodeId node) { return devices[node]; }
    const Device& operator[](NodeId node) const { return devices[node]; }
    DevicePort& operator[](PortRef at) { return devices[at.node].ports[at.port]; }
    const DevicePort& operator[](PortRef at) const { return devices[at.node].ports[at.port]; }
    PortHistory& history(PortRef at) { return histories[at.node].ports[at.port]; }
    [[nodiscard]] PortRef end_port(PortRef at) const { return {at.node, devices[at.node].end_port(at.port)}; }

    std::uint64_t draw(std::uint64_t bound) { return random() % bound; }
    bool happens(double chance) { return chance > 0 && static_cast<double>(random() >> 11) * 0x1p-53 < chance; }

    void refuse(const std::string& what);

    EventLoop& loop;
    const Topology topology;
    Settings settings;
    EventQueue events;
    std::mt19937_64 random;
    Indexed<NodeId, Device> devices;
    Indexed<NodeId, DeviceHistory> histories;
    Instant recabled_at = Instant::min();

    Kernel kernel{*this};
    absl::flat_hash_map<PortRef, std::function<void(const Datagram&)>> real_kernels;
    absl::flat_hash_map<PortRef, std::vector<OpenTrap>> traps;  // by end port
    std::uint64_t last_trap_transaction = 0;

    std::function<Sl(PortRef from, Lid to)> path_sls;  // for the watchdog; if empty, every path has SL 0
    bool looped = false;                               // the watchdog's last check found a loop
    bool loop_check_due = false;

    Statistics statistics;
    std::vector<std::string> refusals;
    std::function<void(const std::string&)> refusal_observer;
    std::function<bool()> excuse;
    std::function<void(PortRef)> reregister_observer;
};

// link/links.cpp: the physical layer.
void set_state(World& world, PortRef at, wire::PortState state);
// Takes the port's link down, and trains it again if nothing prevents that.
void retrain(World& world, PortRef at);
// Brings the link to Init now, if nothing prevents that.
void complete_training(World& world, PortRef at);

// link/forwarding.cpp: the link layer.
// Carries a MAD from an end port to the device that it is addressed to, if there is a way.
void transmit(World& world, PortRef from, Datagram datagram);
Delivery send_data(World& world, const DataPacket& packet);

// device/sma.cpp and device/pma.cpp: the agents in each device. `at` is the port by which the request came in.
void serve_smp(World& world, PortRef at, Datagram request);
void serve_counters(World& world, PortRef at, const Datagram& request);
// device/congestion_agent.cpp: the same for annex A10.
void serve_congestion_control(World& world, PortRef at, const Datagram& request);

// device/traps.cpp: a trap is sent to the port's MasterSMLID again and again, for as long as it is in `World::traps`.
void raise_trap(World& world, PortRef from, wire::Notice notice);
void raise_trap(World& world, PortRef from, wire::TrapNumber number, const wire::HasLayout auto& details) {
    wire::Notice notice{.generic = true, .number = number};
    wire::encode(details, notice.details);
    raise_trap(world, from, notice);
}

// device/virtualization.cpp: virtual ports.
// Takes them Down or to Init, as the link and the manager allow.
void update_virtual_ports(World& world, PortRef at);
void note_virtual_pkey_violation(World& world, PortRef at, std::uint16_t index);

// watchdog.cpp: forwarding loops and credit loops.
// Follows the routes, over Active links, from every switch and host to every LID in its connected part of the fabric.
// Returns a description of a loop, or an empty string.
std::string find_loop(const World& world);
// With Settings::watchdog, these two make a new loop count as a refusal.
void watch_table_write(World& world, NodeId node);
void watch_link_activation(World& world);

// device/leftovers.cpp: random state, as an earlier manager might have left it.
void leave_leftovers(World& world);

}  // namespace weft::sim
