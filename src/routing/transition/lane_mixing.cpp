#include "routing/transition/lane_mixing.hpp"

#include <algorithm>

namespace weft {
namespace {

// A TurnGraph with a channel for each lane of each switch port.
class LaneMixing {
public:
    LaneMixing(const Topology& topology, const FabricTurns& cabling, const Lanes& lanes)
        : topology_(topology), cabling_(cabling), lanes_(lanes), lane_count_(lanes.first + lanes.count) {
        std::vector<std::uint32_t> first_buffers{0};
        for (const SwitchId at : topology.switches())
            first_buffers.push_back(first_buffers.back() + (topology.node_of(at).ports.size() * lane_count_));
        std::vector<ChannelId> reverses(first_buffers.back());
        for (const ChannelId channel : NumberRange<ChannelId>(0, cabling.graph().channel_count()))
            if (const SwitchPort far = cabling.far_end(channel))
                for (const Vl lane : NumberRange<Vl>(0, lane_count_))
                    reverses[buffer(channel, lane).value()] = buffer(cabling.channel_at(far.id, far.port), lane);
        turns_ = TurnGraph(first_buffers, reverses);
        visits_.resize(reverses.size());
    }

    void add_routes(const ForwardingTables& installed, const ForwardingTables& wanted, Lid lid, SwitchId target) {
        for (const SwitchId from : topology_.switches()) {
            const Sl level = lanes_.level(from, target);
            for (open_.push_back({{}, {from, management_port}, true}); !open_.empty();) {
                const Packet packet = open_.back();
                open_.pop_back();
                const PortNum old_port = installed[packet.at.id][lid], new_port = wanted[packet.at.id][lid];
                if (packet.may_take_old && old_port != new_port) forward(packet, old_port, true, level, lid);
                forward(packet, new_port, packet.may_take_old && old_port == new_port, level, lid);
            }
        }
    }

    void add_backbone(const SpanningTree& tree) {
        Indexed<SwitchId, std::vector<PortNum>> branches(tree.size());
        for (const SwitchId at : tree.ids())
            if (const ChannelId up = cabling_.channel_at(at, tree[at])) {
                branches[at].push_back(tree[at]);
                branches[cabling_.far_end(up).id].push_back(cabling_.far_end(up).port);
            }
        const auto leaving = [&](SwitchId at, PortNum input, PortNum output) {
            return buffer(cabling_.channel_at(at, output),
                          lanes_.lane(topology_, at, input, output, lanes_.multicast_level));
        };
        for (const SwitchId at : tree.ids())
            for (const PortNum output : branches[at]) {
                const SwitchPort next = cabling_.far_end(cabling_.channel_at(at, output));
                // In place of a U-turn, a packet that starts here.
                for (const PortNum input : branches[at])
                    for (const PortNum onward : branches[next.id])
                        if (onward != next.port)
                            turns_.add_unchecked(leaving(at, input == output ? management_port : input, output),
                                                 leaving(next.id, next.port, onward));
            }
    }

    [[nodiscard]] bool is_safe() { return turns_.sort(); }

private:
    struct Packet {
        ChannelId buffer;  // none at its source
        SwitchPort at;
        bool may_take_old;
    };
    struct Visits {
        Lid lid;
        std::uint32_t seen = 0;  // two bits for each SL
    };

    [[nodiscard]] ChannelId buffer(ChannelId channel, Vl lane) const {
        return ChannelId{(channel.value() * lane_count_) + std::min(lane.value() + 0U, lane_count_ - 1)};
    }

    void forward(const Packet& packet, PortNum port, bool may_take_old, Sl level, Lid lid) {
        const ChannelId channel = cabling_.channel_at(packet.at.id, port);
        if (!channel) return;
        const ChannelId next = buffer(channel, lanes_.lane(topology_, packet.at.id, packet.at.port, port, level));
        if (packet.buffer) turns_.add_unchecked(packet.buffer, next);
        if (visits_[next].lid != lid) visits_[next] = {lid};
        const std::uint32_t bit = 1U << ((2 * level.value()) + (may_take_old ? 1 : 0));
        if ((std::exchange(visits_[next].seen, visits_[next].seen | bit) & bit) == 0)
            open_.push_back({next, cabling_.far_end(channel), may_take_old});
    }

    const Topology& topology_;
    const FabricTurns& cabling_;
    const Lanes& lanes_;
    unsigned lane_count_;
    TurnGraph turns_;
    Indexed<ChannelId, Visits> visits_;
    std::vector<Packet> open_;
};

}  // namespace

bool lanes_bear_mixing(const Topology& topology, const FabricTurns& cabling, const ForwardingTables& installed,
                       const Routes& wanted) {
    LaneMixing mixing(topology, cabling, *wanted.lanes);
    for (const EndPortId id : topology.end_ports())
        if (topology.is_destination(id))
            for (const Lid lid : topology[id].lids())
                mixing.add_routes(installed, wanted.tables, lid, topology[id].attachment.id);
    for (const SpanningTree& backbone : wanted.backbones) mixing.add_backbone(backbone);
    return mixing.is_safe();
}

}  // namespace weft
