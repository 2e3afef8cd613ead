// The acknowledged state: what devices have shown or confirmed, as opposed to what is wanted of them. A pass sends the
// difference between the two.
#pragma once

#include <cstdint>
#include <set>

#include "base/id_set.hpp"
#include "sm/state/virtual_routes.hpp"
#include "snapshot/virtual_ports.hpp"
#include "transport/smp/request.hpp"

namespace weft::sm {

// What is known of a switch's LFT, apart from its entries.
struct LftKnowledge {
    bool current = false;          // if not, it is in doubt, and is read again before anything is planned
    std::size_t known_blocks = 0;  // later blocks may hold anything
};

// Only the manager's thread touches it. A reference to a record does not survive a co_await.
struct FabricState {
    const Topology& topology;  // TopologyEditor changes it
    Indexed<NodeId, Shared<NodeRecord>> records;
    // Rises whenever a node may have lost its tables or had them changed by someone else.
    Indexed<NodeId, std::uint32_t> incarnations;
    Lfts lfts;
    Indexed<SwitchId, LftKnowledge> lft_knowledge;
    VirtualPorts virtual_ports;
    VirtualRoutes virtual_routes;
    // Ports that may have virtual ports at work that are not listed: they were Active when this term met them, and have
    // not been read since, or have failed the guard.
    std::set<EndPortId> unsurveyed;
    PortRef own;  // the port on which this manager runs

    IdSet<NodeId> dirty;             // may differ from what is wanted
    IdSet<EndPortId> arrived;        // present since LIDs were last handed out
    IdSet<EndPortId> departed;       // absent since then
    std::set<EndPortId> reregister;  // must be told to repeat what they registered with the SA
    std::set<EndPortId> managers;    // have IsSM set
    bool needs_plan = true;          // the topology or an LFT is not what the routes were planned for

    const PortRecord& operator[](PortRef ref) const { return records[ref.node]->ports[ref.port]; }
    PortRecord& edit(PortRef ref) { return records[ref.node].edit().ports[ref.port]; }
    [[nodiscard]] const wire::SwitchInfo& switch_info(SwitchId id) const {
        return records[topology[id].node]->switch_info;
    }

    void store(PortRef ref, const wire::PortInfo& info);
    // Forgets the tables of one adapter port, or with port 0 of a whole switch.
    void forget_tables(PortRef ref);
    // The port may hold other P_Keys than it last acknowledged, so the next pass reads every block again.
    void doubt_pkeys(PortRef ref);
    // The same for a switch's LFT. The routes are then planned again from what it holds.
    void doubt_lft(SwitchId id);

    [[nodiscard]] EndPortId own_end_port() const { return topology[own].end_port; }
    [[nodiscard]] bool has_own_link() const { return own.port == management_port || (*this)[own].info.link_is_up(); }
    // Whether the device that holds this port is on the fabric. A switch's port need have no cable.
    [[nodiscard]] bool is_present(PortRef ref) const;
    // Whether it is a switch's external port whose PortInfo discovery has put off.
    [[nodiscard]] bool is_unread(PortRef ref) const {
        return ref.port != management_port && (*this)[ref].info.state == wire::PortState::no_change;
    }
    // Whether it has a cable that is Active at both ends, or is port 0 of a present switch.
    [[nodiscard]] bool is_in_service(PortRef ref) const;
    // Where to send for this port's attributes. The port must be present.
    [[nodiscard]] Target target_of(PortRef ref) const;
    [[nodiscard]] Target target_of(SwitchId id) const { return {topology[id].node}; }
    // The port that answers there, if it is known.
    [[nodiscard]] PortRef port_at(Target target) const;
    // For messages: a name if there is one, and always the place.
    [[nodiscard]] std::string name(Target target) const;
    // For a node that is not in the topology: "node0412 (leaf07 port 12)".
    [[nodiscard]] std::string placed(std::string_view node, PortRef behind) const {
        return fmt::format("{} ({})", node, topology.name(behind));
    }

    // The CapabilityMask that counts for this port: on a switch, that of port 0.
    [[nodiscard]] wire::Capabilities capabilities(PortRef ref) const;
    [[nodiscard]] std::uint32_t port_info_modifier(PortRef ref) const;
    // Whether any acknowledged LFT entry leads out by this port.
    [[nodiscard]] bool forwards_to(SwitchPort out) const;
    // Whether any of its cables carries traffic.
    [[nodiscard]] bool is_live(SwitchId id) const;
};

std::uint32_t port_info_modifier(PortNum port, wire::Capabilities device);

}  // namespace weft::sm
