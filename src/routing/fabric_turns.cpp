#include "routing/fabric_turns.hpp"

#include <algorithm>
#include <array>

namespace weft {

void FabricTurns::make_room_for_new_switches(const Topology& topology) {
    std::vector<ChannelId> reverses;
    for (const SwitchPort far : far_ends_) reverses.push_back(far ? channel_at(far.id, far.port) : ChannelId{});
    for (const SwitchId at : NumberRange<SwitchId>(switches().size(), topology.switches().size()))
        first_channels_.push_back(first_channels_.back() + topology.node_of(at).ports.size());
    reverses.resize(first_channels_.back());

    TurnGraph larger(first_channels_, reverses);
    for (const ChannelId from : far_ends_.ids())
        graph_.for_each_after(from, [&](ChannelId to) { larger.add_unchecked(from, to); });
    static_cast<void>(larger.sort());  // the same turns have no new cycle
    graph_ = std::move(larger);
    far_ends_.resize(first_channels_.back());
}

void FabricTurns::follow(const Topology& topology) {
    if (topology.switches().size() > switches().size()) make_room_for_new_switches(topology);
    for (const SwitchId at : switches()) {
        const Node& node = topology.node_of(at);
        for (const PortNum port : ports(at)) {
            const ChannelId channel{first_channels_[at.value()] + port.value()};
            const PortRef peer = node.ports[port].peer;
            const SwitchId far_switch = peer ? topology[peer.node].switch_id : SwitchId{};
            const SwitchPort far = far_switch ? SwitchPort{far_switch, peer.port} : SwitchPort{};
            if (far == far_ends_[channel]) continue;
            far_ends_[channel] = far;
            if (far)
                graph_.connect(channel, ChannelId{first_channels_[far.id.value()] + far.port.value()});
            else
                graph_.isolate(channel);
        }
    }
}

void FabricTurns::add_unchecked(const ForwardingTables& tables) {
    using ByPort = std::array<bool, 256>;
    std::vector<ByPort> taken(256);  // by port here, then port at the next switch
    for (const SwitchId at : switches()) {
        if (!tables.has(at)) break;
        std::array<std::span<const PortNum>, 256> next_tables{};
        for (const PortNum port : ports(at)) {
            const ChannelId channel = channel_at(at, port);
            if (channel && tables.has(far_ends_[channel].id))
                next_tables[port.value()] = tables[far_ends_[channel].id].entries();
            taken[port.value()].fill(false);
        }
        const std::span<const PortNum> entries = tables[at].entries();
        for (std::size_t lid = 0; lid < entries.size(); ++lid) {
            const std::span<const PortNum> next = next_tables[entries[lid].value()];
            if (lid < next.size()) taken[entries[lid].value()][next[lid].value()] = true;
        }
        for (const PortNum port : ports(at)) {
            const ChannelId from = channel_at(at, port);
            if (!from) continue;
            const SwitchId next = far_ends_[from].id;
            for (const PortNum onward : ports(next))
                if (taken[port.value()][onward.value()] && channel_at(next, onward))
                    graph_.add_unchecked(from, channel_at(next, onward));
        }
    }
}

void FabricTurns::add_unchecked(const SpanningTree& backbone) {
    Indexed<SwitchId, std::vector<ChannelId>> branches(switches().size());
    for (const SwitchId at : backbone.ids()) {
        const ChannelId up = channel_at(at, backbone[at]);
        if (!up) continue;
        branches[at].push_back(up);
        branches[far_ends_[up].id].push_back(channel_at(far_ends_[up].id, far_ends_[up].port));
    }
    for (const std::vector<ChannelId>& leaving : branches)
        for (const ChannelId back : leaving)
            for (const ChannelId onward : leaving)
                if (back != onward) graph_.add_unchecked(channel_at(far_ends_[back].id, far_ends_[back].port), onward);
}

}  // namespace weft
