// The graph that every engine routes on: the switches, the cables between them that routes may use, and the end ports
// on each switch. It is built from a Topology as flat arrays, since engines walk it millions of times.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "fabric/topology.hpp"
#include "routing/lft.hpp"

namespace weft {

using ChannelId = Index<struct ChannelTag>;

// One direction of a cable between two switches.
struct Channel {
    SwitchId from;
    SwitchId to;
    ChannelId reverse;
    PortNum port;  // of `from`
    std::uint32_t megabits = 0;
};

// An end port that routes must lead to. One that is away still counts, so that its return needs no new routes.
struct Destination {
    EndPortId id;
    SwitchPort at;
    Lid lid;
    std::uint8_t lmc = 0;
    bool is_host = false;  // otherwise a switch or an aggregation node

    [[nodiscard]] NumberRange<Lid> lids() const { return {lid.value(), lid.value() + (std::size_t{1} << lmc)}; }
};

// Loopback cables are left out, and so are those held out of routing, as by a drain. Switches keep the Topology's
// indices; an absent one has no channels. The Topology must outlive the graph.
class SwitchGraph {
public:
    static constexpr std::uint16_t unreachable = UINT16_MAX;
    using Distances = Indexed<SwitchId, std::uint16_t>;

    // What seldom changes: the order of the switches by description, and which ports are hosts.
    struct Naming;

    explicit SwitchGraph(const Topology& topology) : SwitchGraph(topology, nullptr) {}
    // Quicker, given naming() of a graph of an earlier copy of the Topology. Changed descriptions then go unnoticed
    // until a node is added.
    SwitchGraph(const Topology& topology, std::shared_ptr<const Naming> naming);
    [[nodiscard]] const std::shared_ptr<const Naming>& naming() const { return naming_; }

    [[nodiscard]] const Topology& topology() const { return *topology_; }

    // The size of an array by SwitchId.
    [[nodiscard]] std::size_t switch_slots() const { return first_channel_.size() - 1; }
    // The present switches, by description and then GUID, so that routes do not depend on the order of discovery.
    [[nodiscard]] std::span<const SwitchId> switches() const { return switches_; }

    [[nodiscard]] std::size_t channel_count() const { return channels_.size(); }
    [[nodiscard]] NumberRange<ChannelId> channels() const { return channels_.ids(); }
    // The channels that leave a switch, in port order.
    [[nodiscard]] NumberRange<ChannelId> channels(SwitchId from) const {
        return {first_channel_[from.value()], first_channel_[from.value() + 1]};
    }
    const Channel& operator[](ChannelId id) const { return channels_[id]; }
    // None if no channel leaves by that port, which may be any number.
    [[nodiscard]] ChannelId channel_at(SwitchId from, PortNum port) const {
        const std::size_t slot = first_port_[from.value()] + port.value();
        return slot < first_port_[from.value() + 1] ? channel_by_port_[slot] : ChannelId{};
    }

    // The end ports on one switch, in port order. The switch's own port 0 is first, if it has a LID.
    [[nodiscard]] std::span<const Destination> destinations(SwitchId at) const {
        return std::span(destinations_.begin() + first_destination_[at.value()],
                         destinations_.begin() + first_destination_[at.value() + 1]);
    }
    [[nodiscard]] std::span<const Destination> destinations() const { return destinations_; }
    // Absent hosts count, so that one that leaves or returns changes no routing.
    [[nodiscard]] unsigned host_count(SwitchId at) const { return host_counts_[at]; }
    [[nodiscard]] const Indexed<SwitchId, unsigned>& host_counts() const { return host_counts_; }
    // Hosts in the natural order of their descriptions, as job launchers number them. Those with the same description
    // follow the order of their switches and ports. It sorts on each call.
    [[nodiscard]] std::vector<Destination> hosts_in_order() const;

    // Hops from the nearest of `sources`.
    [[nodiscard]] Distances distances(std::span<const SwitchId> sources) const;
    [[nodiscard]] Distances distances(SwitchId source) const { return distances(std::span(&source, 1)); }
    // Hops from the nearest switch that has a host.
    [[nodiscard]] Distances distances_from_hosts() const;
    // For each switch, those that its channels lead to: each once, in the order of switches().
    using Neighbours = Indexed<SwitchId, std::vector<SwitchId>>;
    [[nodiscard]] Neighbours neighbours() const;
    // The connected pieces of the fabric, each in the order of switches(). There are several if it has split.
    [[nodiscard]] std::vector<std::vector<SwitchId>> pieces() const;

    // What an engine starts from: an LFT of full size for each present switch, with entries only for that switch's own
    // end ports.
    [[nodiscard]] Lfts delivery_tables() const;

private:
    void add_channels(SwitchId from, std::vector<PortNum>& far_ports);
    void add_destinations(SwitchId at);

    const Topology* topology_;
    std::shared_ptr<const Naming> naming_;
    std::vector<SwitchId> switches_;
    Indexed<ChannelId, Channel> channels_;
    std::vector<ChannelId> channel_by_port_;
    std::vector<Destination> destinations_;
    Indexed<SwitchId, unsigned> host_counts_;
    // By switch, and one past the last.
    std::vector<std::uint32_t> first_channel_{0};
    std::vector<std::uint32_t> first_port_{0};
    std::vector<std::uint32_t> first_destination_{0};
};

// Arrays that take their size from a graph, so that a member can be declared as `PerSwitch<int> loads_{graph_}`.
template <class T>
struct PerSwitch : Indexed<SwitchId, T> {
    explicit PerSwitch(const SwitchGraph& graph) : Indexed<SwitchId, T>(graph.switch_slots()) {}
};
template <class T>
struct PerChannel : Indexed<ChannelId, T> {
    explicit PerChannel(const SwitchGraph& graph) : Indexed<ChannelId, T>(graph.channel_count()) {}
};

}  // namespace weft
