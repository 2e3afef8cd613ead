// The fabric as a graph of nodes, ports and cables. Discovery and the file readers build it; routing, verification and
// the SA read it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "base/indexed.hpp"
#include "base/link.hpp"
#include "base/shared.hpp"

namespace weft {

using NodeId = Index<struct NodeTag>;
using SwitchId = Index<struct SwitchTag>;
using EndPortId = Index<struct EndPortTag>;

// The values are those of NodeInfo's NodeType.
enum class NodeType : std::uint8_t { adapter = 1, switch_node = 2, router = 3 };

// One end of a cable. The default is "nowhere", which is false.
struct PortRef {
    NodeId node;
    PortNum port;

    explicit operator bool() const { return static_cast<bool>(node); }
    friend auto operator<=>(const PortRef&, const PortRef&) = default;

    template <class State>
    friend State AbslHashValue(State state, const PortRef& ref) {
        return State::combine(std::move(state), ref.node, ref.port);
    }
};

// A port of a switch, by the switch's own index. The default is "nowhere", which is false.
struct SwitchPort {
    SwitchId id;
    PortNum port;

    explicit operator bool() const { return static_cast<bool>(id); }
    friend auto operator<=>(const SwitchPort&, const SwitchPort&) = default;
};

// What both ends of a cable agree on.
struct LinkTraits {
    LinkRate rate;
    Mtu mtu = Mtu::bytes4096;
    std::uint8_t vls = 8;  // data VLs

    bool operator==(const LinkTraits&) const = default;
};

struct Port {
    PortRef peer;
    EndPortId end_port;     // set on a switch's port 0, and on the known ports of other nodes
    EndPortId delivers_to;  // on a switch: the end port cabled to it, now or last
    LinkTraits link;        // for a switch's port 0, what that port itself can carry
    // The cable is up, but routes must avoid it because it is drained or in quarantine. Only between switches.
    bool held_out = false;

    bool operator==(const Port&) const = default;
};

struct Node {
    NodeType type = NodeType::adapter;
    Guid guid;
    Guid system_guid;
    std::string description;  // untrusted text; change it through Topology::describe()
    std::uint32_t vendor_id = 0;
    std::uint16_t device_id = 0;
    bool is_inside_switch = false;  // an adapter on a switch's internal port; Topology sets it
    SwitchId switch_id;
    Indexed<PortNum, Port> ports;  // from 0, which only switches use

    [[nodiscard]] bool is_switch() const { return type == NodeType::switch_node; }
    [[nodiscard]] NumberRange<PortNum> external_ports() const { return {1, ports.size()}; }
    // Whether it is a SHARP reduction engine inside a switch. That must be reachable, but carries no job traffic of its
    // own.
    // This goes by the device ID or the position, never by the description, which a host can forge.
    [[nodiscard]] bool is_aggregation_node() const;
};

// A switch with SHARP reports one port more than its 36, 40, 64 or more external ones, and that last port leads to its
// aggregation node. This finds it where device IDs are not known, as in the output of `ibnetdiscover -p`.
constexpr bool may_be_internal_port(std::uint64_t port, std::uint64_t port_count) {
    return port == port_count && port > 36 && port % 2 == 1;
}
// The aggregation node's GUID is at most this far above the switch's.
inline constexpr std::uint64_t internal_guid_reach = 0x10;

struct Switch {
    NodeId node;
    EndPortId management;  // port 0
    std::uint32_t lft_capacity = 0xC000;
    std::uint16_t mft_capacity = 1024;
    bool enhanced_port0 = false;
    // An absent switch has no cables and needs no table. It keeps its index for when it returns.
    bool present = true;
};

// A port that has a GUID and can hold LIDs: any port of an adapter or router, or port 0 of a switch.
struct EndPort {
    PortRef at;
    Guid guid;
    Lid lid;  // 0 if it has none; then nothing is routed to it
    std::uint8_t lmc = 0;
    // The switch port that delivers to it: port 0 for a switch itself, and none where two hosts are back to back.
    // It is kept when the cable goes down, so that a host that reboots keeps its routes.
    SwitchPort attachment;
    bool present = false;

    [[nodiscard]] NumberRange<Lid> lids() const {
        return {lid.value(), lid == Lid{} ? 0 : lid.value() + (std::size_t{1} << lmc)};
    }
};

// Nodes, switches and end ports each have dense indices. Nothing is ever renumbered, so an index means the same in
// every later copy. Copies share the nodes that did not change.
class Topology {
public:
    // `node.ports` is sized from `port_count`. A switch gets its port 0 as an end port, under `management_guid` or
    // else its node GUID. The GUID must be new.
    NodeId add_node(Node node, unsigned port_count, Guid management_guid = {});
    // For adapters and routers. The GUID must be new.
    EndPortId add_end_port(PortRef at, Guid guid);

    // Replaces any cable on either port. End ports must have been added.
    void connect(PortRef a, PortRef b, LinkTraits link = {});
    void disconnect(PortRef either_end);
    void hold_out(PortRef either_end, bool held);
    // An absent switch loses its cables.
    void set_present(SwitchId id, bool present);
    // Takes the LIDs from whoever held them; that port is left with none. LID 0 frees the port's LIDs.
    void set_lid(EndPortId id, Lid lid, std::uint8_t lmc = 0);
    // Frees the GUIDs and LIDs of a node, so that add_node() can add it afresh when it has come back with another type
    // or port count.
    void retire(NodeId id);
    void describe(NodeId id, std::string description);

    // Only for fields that nothing else depends on, such as capacities and port 0's traits. Use the functions above for
    // the rest.
    Node& edit(NodeId id) { return nodes_[id].edit(); }
    Switch& edit(SwitchId id) { return switches_[id]; }
    EndPort& edit(EndPortId id) { return end_ports_[id]; }

    const Node& operator[](NodeId id) const { return *nodes_[id]; }
    const Switch& operator[](SwitchId id) const { return switches_[id]; }
    const EndPort& operator[](EndPortId id) const { return end_ports_[id]; }
    const Port& operator[](PortRef ref) const { return nodes_[ref.node]->ports[ref.port]; }
    const Port& operator[](SwitchPort at) const { return node_of(at.id).ports[at.port]; }

    [[nodiscard]] NumberRange<NodeId> nodes() const { return nodes_.ids(); }
    [[nodiscard]] NumberRange<SwitchId> switches() const { return switches_.ids(); }
    [[nodiscard]] NumberRange<EndPortId> end_ports() const { return end_ports_.ids(); }

    [[nodiscard]] const Node& node_of(SwitchId id) const { return (*this)[switches_[id].node]; }
    [[nodiscard]] const Node& node_of(EndPortId id) const { return (*this)[end_ports_[id].at.node]; }
    [[nodiscard]] PortRef port_of(SwitchPort at) const { return {switches_[at.id].node, at.port}; }

    // The switch port at the far end of the cable, or none if a host or nothing is there. Held-out cables count.
    [[nodiscard]] SwitchPort far_switch(SwitchPort from) const;
    // Whether routes must lead to this port: it has a LID, and a present switch delivers to it or last did.
    [[nodiscard]] bool is_destination(EndPortId id) const;
    // An adapter or router port that carries jobs' traffic: neither a switch nor an aggregation node.
    [[nodiscard]] bool is_host(EndPortId id) const;

    // Each returns "none" if there is no match. Absent nodes and ports are found too.
    [[nodiscard]] NodeId find_node(Guid guid) const;
    [[nodiscard]] EndPortId find_end_port(Guid guid) const;
    [[nodiscard]] EndPortId owner_of(Lid lid) const { return lid_owners_.has(lid) ? lid_owners_[lid] : EndPortId{}; }
    [[nodiscard]] Lid highest_lid() const { return Lid{lid_owners_.empty() ? 0 : lid_owners_.size() - 1}; }

    // For messages. The text is the node's own, so whatever prints it must escape it, as Log does.
    // No two nodes have one name, and look_up() accepts each. It is the description if that is enough, and otherwise
    // "Quantum Mellanox Technologies (0x0002c90300001234)", or the bare GUID where there is no description.
    [[nodiscard]] std::string name(NodeId id) const;
    [[nodiscard]] std::string name(SwitchId id) const { return name(switches_[id].node); }
    [[nodiscard]] std::string name(PortRef ref) const;   // "leaf07 port 12"
    [[nodiscard]] std::string name(EndPortId id) const;  // "node0412 (leaf07 port 12)"

private:
    friend class SwitchVersions;

    Port& edit(PortRef ref) { return edit(ref.node).ports[ref.port]; }
    void plug(PortRef near, PortRef far, LinkTraits link);
    void count_description(NodeId id, int change);
    [[nodiscard]] int nodes_described_as(std::string_view description) const;
    [[nodiscard]] bool names_one_node(std::string_view description) const;

    Indexed<NodeId, Shared<Node>> nodes_;
    Indexed<SwitchId, Switch> switches_;
    Indexed<EndPortId, EndPort> end_ports_;
    Indexed<Lid, EndPortId> lid_owners_;
    Shared<absl::flat_hash_map<Guid, NodeId>> nodes_by_guid_;
    Shared<absl::flat_hash_map<Guid, EndPortId>> end_ports_by_guid_;
    // How many nodes have each description. The key is a hash, which is cheap to copy; a collision only makes name()
    // add a GUID that it need not.
    Shared<absl::flat_hash_map<std::size_t, int>> description_counts_;
};

}  // namespace weft
