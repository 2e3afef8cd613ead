#pragma once

#include <cstdint>
#include <vector>

#include "fabric/switch_versions.hpp"
#include "routing/routes.hpp"
#include "routing/turn_graph.hpp"

namespace weft {

// A TurnGraph with a channel for every switch port, so that it can be kept while cables come and go. Its ChannelIds are
// its own, not a SwitchGraph's. Held-out cables have channels, since routes may not have left them yet.
class FabricTurns {
public:
    // With no turns yet.
    explicit FabricTurns(const Topology& topology) { follow(topology); }

    // Catches up with a later copy of the Topology. Turns through cables that are gone or have moved are dropped.
    void follow(const Topology& topology);

    // Bulk loading, after which graph().sort() must be called. Every switch counts as a source.
    void add_unchecked(const ForwardingTables& tables);
    void add_unchecked(const SpanningTree& backbone);

    // None unless a cable leads from that port, which may be any number, to a switch.
    [[nodiscard]] ChannelId channel_at(SwitchId from, PortNum port) const {
        const ChannelId channel{first_channels_[from.value()] + port.value()};
        return channel.value() < first_channels_[from.value() + 1] && far_ends_[channel] ? channel : ChannelId{};
    }
    [[nodiscard]] SwitchPort far_end(ChannelId channel) const { return far_ends_[channel]; }

    TurnGraph& graph() { return graph_; }
    [[nodiscard]] const TurnGraph& graph() const { return graph_; }

private:
    [[nodiscard]] NumberRange<SwitchId> switches() const { return {0, first_channels_.size() - 1}; }
    [[nodiscard]] NumberRange<PortNum> ports(SwitchId at) const {
        return {0, first_channels_[at.value() + 1] - first_channels_[at.value()]};
    }
    void make_room_for_new_switches(const Topology& topology);
    [[nodiscard]] std::vector<TurnGraph::Turn> turns_from(SwitchId at, const ForwardingTables& tables) const;

    std::vector<std::uint32_t> first_channels_{0};
    Indexed<ChannelId, SwitchPort> far_ends_;
    TurnGraph graph_;
    SwitchVersions versions_;  // when last followed
};

}  // namespace weft
