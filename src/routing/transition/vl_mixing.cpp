#include "routing/transition/vl_mixing.hpp"

#include <algorithm>

namespace weft {
namespace {

void for_each_lid(const Topology& topology, auto visit) {
    for (const EndPortId id : topology.end_ports())
        if (topology.is_destination(id))
            for (const Lid lid : topology[id].lids()) visit(lid, topology[id].attachment.id);
}

// Limits the work of trying entries one by one, to about a second for each round.
constexpr std::size_t routes_followed_for_single_entries = 10'000'000;

SwitchId next_switch_to(const FabricTurns& cabling, const Lfts& tables, SwitchId at, Lid lid) {
    const ChannelId hop = cabling.channel_at(at, tables[at][lid]);
    return hop ? cabling.far_end(hop).id : SwitchId{};
}

// All switches, each after the one that it forwards the LID to. Here and in the next function, the tables must hold no
// forwarding loop.
std::vector<SwitchId> nearest_first(const Topology& topology, const FabricTurns& cabling, const Lfts& tables, Lid lid) {
    std::vector<SwitchId> order;
    Indexed<SwitchId, bool> listed(topology.switches().size());
    for (const SwitchId start : topology.switches()) {
        const auto first = static_cast<std::ptrdiff_t>(order.size());
        for (SwitchId at = start; at && !listed[at]; at = next_switch_to(cabling, tables, at, lid)) {
            listed[at] = true;
            order.push_back(at);
        }
        std::reverse(order.begin() + first, order.end());
    }
    return order;
}

// Whether every switch after this one on the wanted route has its wanted entry.
bool is_new_beyond(const FabricTurns& cabling, const Lfts& tables, const Lfts& wanted, SwitchId at, Lid lid) {
    while ((at = next_switch_to(cabling, wanted, at, lid)))
        if (tables[at][lid] != wanted[at][lid]) return false;
    return true;
}

// A TurnGraph with a channel for each VL of each switch port.
class MixedVlTurns {
public:
    MixedVlTurns(const Topology& topology, const FabricTurns& cabling, const VlAssignment& vls)
        : topology_(topology), cabling_(cabling), vls_(vls), vl_count_(vls.first + vls.count) {
        std::vector<std::uint32_t> first_buffers{0};
        for (const SwitchId at : topology.switches())
            first_buffers.push_back(first_buffers.back() + (topology.node_of(at).ports.size() * vl_count_));
        std::vector<ChannelId> reverses(first_buffers.back());
        for (const ChannelId channel : NumberRange<ChannelId>(0, cabling.graph().channel_count()))
            if (const SwitchPort far = cabling.far_end(channel))
                for (const Vl vl : NumberRange<Vl>(0, vl_count_))
                    reverses[buffer(channel, vl).value()] = buffer(cabling.channel_at(far.id, far.port), vl);
        turns_ = TurnGraph(first_buffers, reverses);
        visits_.resize(reverses.size());
    }

    // Adds the turns of all mixed paths and of the backbones. False if they hold a cycle.
    [[nodiscard]] bool load(const Lfts& installed, const Lfts& wanted, std::span<const SpanningTree> backbones) {
        for_each_lid(topology_, [&](Lid lid, SwitchId target) {
            for (const auto [from, to] : turns_of(installed, wanted, lid, target)) turns_.add_unchecked(from, to);
        });
        for (const SpanningTree& backbone : backbones) add_backbone(backbone);
        return turns_.sort();
    }

    // Only after load(). False, with no change, if they would close a cycle.
    bool try_add_routes(const Lfts& installed, const Lfts& wanted, Lid lid, SwitchId target) {
        return turns_.try_add_all(turns_of(installed, wanted, lid, target));
    }

private:
    void add_backbone(const SpanningTree& tree) {
        Indexed<SwitchId, std::vector<PortNum>> branches(tree.size());
        for (const SwitchId at : tree.ids())
            if (const ChannelId up = cabling_.channel_at(at, tree[at])) {
                branches[at].push_back(tree[at]);
                branches[cabling_.far_end(up).id].push_back(cabling_.far_end(up).port);
            }
        const auto leaving = [&](SwitchId at, PortNum input, PortNum output) {
            return buffer(cabling_.channel_at(at, output),
                          vls_.vl_for(topology_, at, input, output, vls_.multicast_sl));
        };
        for (const SwitchId at : tree.ids())
            for (const PortNum output : branches[at]) {
                const SwitchPort next = cabling_.far_end(cabling_.channel_at(at, output));
                // No packet leaves by the port that it came in by, so `input == output` stands for one that starts at
                // this switch.
                for (const PortNum input : branches[at])
                    for (const PortNum onward : branches[next.id])
                        if (onward != next.port)
                            turns_.add_unchecked(leaving(at, input == output ? management_port : input, output),
                                                 leaving(next.id, next.port, onward));
            }
    }

    struct Packet {
        ChannelId buffer;  // none at its source
        SwitchPort at;
        bool may_take_old;
    };
    struct Visits {
        std::uint32_t search = 0;
        std::uint32_t seen = 0;  // for each SL, a bit for each value of `may_take_old`
    };

    [[nodiscard]] ChannelId buffer(ChannelId channel, Vl vl) const {
        return ChannelId{(channel.value() * vl_count_) + std::min(vl.value() + 0U, vl_count_ - 1)};
    }

    // The turns of every path to one LID that takes installed hops first and wanted hops after.
    std::span<const TurnGraph::Turn> turns_of(const Lfts& installed, const Lfts& wanted, Lid lid, SwitchId target) {
        ++search_;
        found_.clear();
        for (const SwitchId from : topology_.switches()) {
            const Sl sl = vls_.sl_between(from, target);
            for (open_.push_back({{}, {from, management_port}, true}); !open_.empty();) {
                const Packet packet = open_.back();
                open_.pop_back();
                const PortNum old_port = installed[packet.at.id][lid], new_port = wanted[packet.at.id][lid];
                if (packet.may_take_old && old_port != new_port) forward(packet, old_port, true, sl);
                forward(packet, new_port, packet.may_take_old && old_port == new_port, sl);
            }
        }
        return found_;
    }

    void forward(const Packet& packet, PortNum port, bool may_take_old, Sl sl) {
        const ChannelId channel = cabling_.channel_at(packet.at.id, port);
        if (!channel) return;
        const ChannelId next = buffer(channel, vls_.vl_for(topology_, packet.at.id, packet.at.port, port, sl));
        if (packet.buffer) found_.push_back({packet.buffer, next});
        if (visits_[next].search != search_) visits_[next] = {search_};
        const std::uint32_t bit = 1U << ((2 * sl.value()) + (may_take_old ? 1 : 0));
        if ((std::exchange(visits_[next].seen, visits_[next].seen | bit) & bit) == 0)
            open_.push_back({next, cabling_.far_end(channel), may_take_old});
    }

    const Topology& topology_;
    const FabricTurns& cabling_;
    const VlAssignment& vls_;
    unsigned vl_count_;
    TurnGraph turns_;
    Indexed<ChannelId, Visits> visits_;
    std::uint32_t search_ = 0;
    std::vector<Packet> open_;
    std::vector<TurnGraph::Turn> found_;
};

}  // namespace

bool is_mix_safe_on_vls(const Topology& topology, const FabricTurns& cabling, const Lfts& installed,
                        const Routes& wanted) {
    return MixedVlTurns(topology, cabling, *wanted.vls).load(installed, wanted.tables, wanted.backbones);
}

std::optional<Lfts> next_tables_on_vls(const Topology& topology, const FabricTurns& cabling, const Lfts& installed,
                                       const Routes& wanted) {
    MixedVlTurns mixing(topology, cabling, *wanted.vls);
    if (!mixing.load(installed, installed, wanted.backbones)) return std::nullopt;

    Lfts next = wanted.tables;
    // First try each LID on all switches at once. Those that do not fit are then tried entry by entry.
    std::vector<std::pair<Lid, SwitchId>> conflicting;
    for_each_lid(topology, [&](Lid lid, SwitchId target) {
        if (!mixing.try_add_routes(installed, next, lid, target)) conflicting.emplace_back(lid, target);
    });
    std::size_t allowance = routes_followed_for_single_entries / topology.switches().size();
    for (const auto& [lid, target] : conflicting) {
        for (const SwitchId at : topology.switches())
            if (next[at][lid] != installed[at][lid]) next[at].set(lid, installed[at][lid]);
        for (const SwitchId at : nearest_first(topology, cabling, wanted.tables, lid)) {
            if (allowance == 0 || next[at][lid] == wanted.tables[at][lid] ||
                !is_new_beyond(cabling, next, wanted.tables, at, lid))
                continue;
            --allowance;
            next[at].set(lid, wanted.tables[at][lid]);
            if (!mixing.try_add_routes(installed, next, lid, target)) next[at].set(lid, installed[at][lid]);
        }
    }
    return next;
}

}  // namespace weft
