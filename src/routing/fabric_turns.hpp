// The turns that a routing takes (one cable right after another), in a form that outlasts changes of cabling. A repair
// or a transition can then test new turns for credit loops without reading every LFT again.
#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "fabric/switch_versions.hpp"
#include "routing/routes.hpp"
#include "routing/turn_graph.hpp"

namespace weft {

// A TurnGraph with a channel for every switch port, cabled or not. Its ChannelIds are its own, not a SwitchGraph's.
// Cables that are held out of routing have channels too, since routes may not have left them yet.
class FabricTurns {
public:
    // With no turns yet.
    explicit FabricTurns(const Topology& topology) { follow(topology); }

    // Catches up with a later copy of the Topology. Turns through cables that are gone or have moved are dropped.
    void follow(const Topology& topology);

    // Adds all the turns of a routing at once. Every switch counts as a source of traffic, with or without hosts. False
    // if the turns hold a cycle, which is a credit loop.
    [[nodiscard]] bool load(const Lfts& tables, std::span<const SpanningTree> backbones = {},
                            const std::stop_token& stop = {});

    // None unless a cable leads from that port, which may be any number, to a switch.
    [[nodiscard]] ChannelId channel_at(SwitchId from, PortNum port) const {
        const ChannelId channel{first_channels_[from.value()] + port.value()};
        return channel.value() < first_channels_[from.value() + 1] && far_ends_[channel] ? channel : ChannelId{};
    }
    // The same, for a channel of a SwitchGraph.
    [[nodiscard]] ChannelId channel_of(const Channel& channel) const { return channel_at(channel.from, channel.port); }
    [[nodiscard]] SwitchPort far_end(ChannelId channel) const { return far_ends_[channel]; }

    TurnGraph& graph() { return graph_; }
    [[nodiscard]] const TurnGraph& graph() const { return graph_; }

private:
    [[nodiscard]] NumberRange<SwitchId> switches() const { return {0, first_channels_.size() - 1}; }
    [[nodiscard]] NumberRange<PortNum> ports(SwitchId at) const {
        return {0, first_channels_[at.value() + 1] - first_channels_[at.value()]};
    }
    void add_unchecked(const SpanningTree& backbone);
    void make_room_for_new_switches(const Topology& topology);
    [[nodiscard]] std::vector<TurnGraph::Turn> turns_from(SwitchId at, const Lfts& tables) const;

    std::vector<std::uint32_t> first_channels_{0};
    Indexed<ChannelId, SwitchPort> far_ends_;
    TurnGraph graph_;
    SwitchVersions versions_;  // when last followed
};

}  // namespace weft
