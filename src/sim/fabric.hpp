// The simulator's interface. A simulated fabric is as strict as hardware and the Linux kernel, and repeats exactly from
// a seed. Tests attach managers and hosts to it, inject faults, and inspect the devices.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "base/event_loop.hpp"
#include "sim/device/device.hpp"
#include "transport/transport.hpp"
#include "wire/notice.hpp"
#include "wire/smp.hpp"

namespace weft::sim {

// Probabilities from 0 to 1, for each MAD that crosses a cable.
struct Noise {
    double loss = 0;
    double duplication = 0;
    double delay = 0;
    Duration longest_delay = 300ms;
    // A Set to an SMA is held up, and later SMPs overtake it. It still arrives within a manager's usual timeout.
    double late_sets = 0;
    Duration latest_set = 150ms;
};

struct Settings {
    std::uint64_t seed = 1;
    Duration hop_latency = 500ns;
    Duration device_latency = 20us;  // a device serves one SMP at a time
    unsigned vl15_buffer = 8;        // SMPs that can wait at one device; more are dropped
    Duration training_time = 2ms;    // from plugging a cable in until its ports are in Init
    Duration trap_interval = 500ms;  // between repeats of a trap that has not been repressed
    Noise noise;
    // Ports start with the topology's LIDs; otherwise with none.
    bool keep_lids = false;
    // Devices start with random state, as if from an earlier manager: clashing LIDs, and LFT, MFT and SL2VL entries.
    bool leftovers = false;
    // With `leftovers`, also put stray keys in P_Key tables. A manager removes those only if it has a partitions file.
    bool leftover_pkeys = false;
    // Look for forwarding loops and credit loops after every LFT write and when links become Active. A new one counts
    // as a refusal.
    bool watchdog = false;
    // A switch on a directed route takes this long to pass each SMP on, and drops what its buffer cannot hold.
    Duration relay_time{};
    unsigned relay_buffer = 16;
};

struct Statistics {
    // As sent by agents, the kernel's retries included.
    std::uint64_t smps = 0, sets = 0, lft_sets = 0, mft_sets = 0;
    std::uint64_t congestion_mads = 0, congestion_sets = 0;  // requests of annex A10
    std::uint64_t traps = 0;
    std::uint64_t lost = 0;        // to noise
    std::uint64_t unroutable = 0;  // dropped by a dead link, a missing LFT entry or a P_Key check
    std::uint64_t overflows = 0;   // dropped by a full VL15 buffer
    // Refused, but the sender could not have known better: a retry after a lost reply, a link that had just changed.
    std::uint64_t excused = 0;
    std::uint64_t refused = 0;  // see Fabric::refusals()
};

struct Registration {
    wire::MadClass mad_class{};
    std::uint8_t class_version = 1;
    bool rmpp = false;
    std::vector<wire::Method> methods;  // the requests that it receives; responses always arrive
    std::uint16_t virtual_port = 0;     // the index of the one that it runs on. It works only while that is Active.
};

class Kernel;

// A MAD agent, as umad_register() makes one. Destroying it cancels the requests that it has in flight.
class Agent {
public:
    Agent(Kernel& kernel, std::uint32_t id) : kernel_(kernel), id_(id) {}
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent();

    // Returns the kernel's errno, or std::errc{} if it took the datagram.
    std::errc send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy);

private:
    Kernel& kernel_;
    std::uint32_t id_;
};

struct DataPacket {
    PortRef from;
    Lid to;  // unicast or multicast
    Sl sl;
    Pkey partition = default_pkey;  // the sender uses its own entry for it, full or limited
    std::uint16_t from_virtual_port = 0;
    Guid to_guid;  // in a GRH, which picks a virtual port among those that share a LID
};

enum class Drop : std::uint8_t { link_not_active, no_route, wrong_port, pkey, vl, loop };

struct Delivery {
    std::vector<PortRef> receivers;  // sorted, once for each copy that arrived
    std::vector<std::pair<PortRef, Drop>> drops;
    unsigned hops = 0;  // cables crossed, by all copies

    [[nodiscard]] std::size_t copies(PortRef at) const { return std::ranges::count(receivers, at); }
};

class World;
struct Datagram;

// Nodes and ports are those of the topology that it was made from. Make and use it on the loop's thread; only a
// transport's send() may be called on another. It must outlive its transports and agents.
class Fabric {
public:
    Fabric(EventLoop& loop, const Topology& topology, const Settings& settings = {});
    ~Fabric();

    // ---- Hosts. `at` is an adapter's port, or a switch's port 0.

    // The transport for a subnet manager on that port. Its start() registers for the SM's and SA's methods.
    // Destroying it is like killing the manager: IsSM clears, and nothing more is answered.
    std::unique_ptr<Transport> open_port(PortRef at);
    // Null if another agent on that port has claimed one of the methods.
    std::unique_ptr<Agent> register_agent(PortRef at, Registration registration, Transport::Receiver receiver);
    // False if IsSM is to be set and already is, as when another manager runs on the port.
    bool set_is_sm(PortRef at, bool is_sm);
    void on_client_reregister(std::function<void(PortRef)> observer);
    // For a host that has a real kernel. It gets each MAD that reaches the port and is not for the SMA or PMA, and
    // transmit() sends one packet from its `sender`.
    void replace_kernel(PortRef at, std::function<void(const Datagram&)> receiver);
    void transmit(Datagram datagram);

    // ---- Virtual functions, on an adapter's port. The index is from 1 to below Virtualization::capacity.

    // Replaces any at that index. Each raises the trap that hardware would, once a manager has enabled virtual ports.
    void add_virtual_port(PortRef at, std::uint16_t index, const VirtualFunction& function);
    void remove_virtual_port(PortRef at, std::uint16_t index);
    void describe_virtual_port(PortRef at, std::uint16_t index, std::string_view text);

    // ---- Faults.

    void set_noise(const Noise& noise);
    void cut(PortRef either_end);
    void restore(PortRef either_end);
    // Cuts now and once in each period, and restores half a period after each cut.
    void flap(PortRef either_end, Duration period, unsigned times);
    // Replaces any cable on either port.
    void connect(PortRef a, PortRef b, LinkRate rate = {});
    // A node that is off has no links, and comes back as from the factory. Its agents stay registered.
    void set_power(NodeId node, bool on);
    void reboot(NodeId node, Duration downtime = 50ms);
    void silence(NodeId node, bool silent = true) { edit(node).silent = silent; }
    // May change or resize the bytes of each reply of that node's SMA; emptying them drops it. An empty hook ends that.
    using Rewriter = std::function<void(const wire::Smp& request, std::vector<std::uint8_t>& reply)>;
    void rewrite_replies(NodeId node, Rewriter rewriter);
    // Changes the node's GUID, and gives its ports the GUIDs that follow. It may duplicate another node's.
    void set_guid(NodeId node, Guid guid);
    // Each raises the trap that hardware would.
    void set_description(NodeId node, std::string_view text);
    void raise_port_trap(PortRef at, wire::TrapNumber number);  // 129 to 131
    // Direct access, to change capacities, capabilities, counters or tables. Nothing is checked, and no trap is raised.
    Device& edit(NodeId node);

    // ---- Inspection.

    // The topology that it was made from, for names and indices. Later faults do not show in it.
    [[nodiscard]] const Topology& topology() const;
    const Device& operator[](NodeId node) const;
    const DevicePort& operator[](PortRef at) const { return (*this)[at.node].ports[at.port]; }
    [[nodiscard]] Lid lid(PortRef at) const { return (*this)[{at.node, (*this)[at.node].end_port(at.port)}].info.lid; }

    // Sends one packet through the live tables, in no time. Counters count it, and a bad P_Key raises its trap.
    Delivery send_data(const DataPacket& packet);

    // Tells the watchdog the SL of each path. Without this it assumes SL 0.
    void set_path_sls(std::function<Sl(PortRef from, Lid to)> sl_of);
    // Describes a forwarding loop or credit loop in the live tables, or is empty if there is none. It works with the
    // watchdog off too.
    [[nodiscard]] std::string find_loop() const;

    // When something will next happen by itself, or Instant::max().
    [[nodiscard]] Instant next_event() const;
    [[nodiscard]] const Statistics& statistics() const;
    // What a real device or kernel would have refused, and what the watchdog found. Tests demand none.
    // Only the first thousand are kept; the observer hears of all.
    [[nodiscard]] const std::vector<std::string>& refusals() const;
    void on_refusal(std::function<void(const std::string&)> observer);
    // While `condition` holds, refusals are counted as excused. For situations that no manager can avoid, such as a
    // second master.
    void excuse_while(std::function<bool()> condition);

private:
    std::unique_ptr<World> world_;
};

}  // namespace weft::sim
