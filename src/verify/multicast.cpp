#include "verify/multicast.hpp"

#include <algorithm>

namespace weft {
namespace {

// Follows one group's packets. What lies beyond a port is the same whoever sent the packet, so it is counted once.
class Flood {
public:
    Flood(const Topology& topology, const Mfts& tables, Lid group, const absl::flat_hash_map<EndPortId, bool>& members)
        : topology_(topology), tables_(tables), group_(group), members_(members) {}

    // The receivers that a packet reaches once it has come in by this port.
    std::size_t from(SwitchPort entrance) {
        std::size_t reached = 0;
        for (const PortNum port : tables_[entrance.id].ports(group_))
            if (port != entrance.port) reached += beyond({entrance.id, port});
        return reached;
    }

    // The receivers that a member's packet reaches. All members on one switch reach the same ones, except that none
    // reaches itself.
    std::size_t from_member(SwitchPort place) {
        if (!switches_.contains(place.id)) switches_[place.id] = from({place.id, no_port});
        const auto own = reach_.find(topology_.port_of(place));
        return switches_[place.id] - (own == reach_.end() ? 0 : own->second);
    }

    // Whether the cables that packets took close a ring, whatever their direction. It joins switches into sets, cable
    // by cable (union-find).
    [[nodiscard]] bool has_ring() const {
        absl::flat_hash_map<SwitchId, SwitchId> joined_to;
        const auto leader = [&](SwitchId id) {
            for (auto next = joined_to.find(id); next != joined_to.end(); next = joined_to.find(id)) {
                const auto after = joined_to.find(next->second);
                id = next->second = after == joined_to.end() ? next->second : after->second;
            }
            return id;
        };
        return std::ranges::any_of(cables_, [&](const auto& cable) {
            const SwitchId a = leader(cable.first.id), b = leader(cable.second.id);
            if (a != b) joined_to[a] = b;
            return a == b;
        });
    }

    [[nodiscard]] bool keeps_to(const SpanningTree& backbone) const {
        const auto is_uplink = [&](SwitchPort end) { return backbone.has(end.id) && backbone[end.id] == end.port; };
        return std::ranges::all_of(cables_, [&](const auto& cable) {
            return (is_uplink(cable.first) || is_uplink(cable.second)) && !topology_[cable.first].held_out;
        });
    }

    [[nodiscard]] bool crosses_cables() const { return !cables_.empty(); }
    [[nodiscard]] std::size_t strays() const { return strays_; }

private:
    std::size_t beyond(SwitchPort exit) {
        if (!topology_.node_of(exit.id).ports.has(exit.port)) return 0;
        const PortRef key = topology_.port_of(exit);
        if (const auto [known, is_new] = reach_.try_emplace(key, 0); !is_new) return known->second;

        std::size_t reached = 0;
        if (const SwitchPort far = topology_.far_switch(exit)) {
            if (!reach_.contains(topology_.port_of(far))) cables_.emplace_back(exit, far);
            reached = from(far);
        } else if (const PortRef end = exit.port == management_port ? key : topology_[exit].peer) {
            const auto member = members_.find(topology_[end].end_port);
            ++(member != members_.end() && member->second ? reached : strays_);
        }
        return reach_[key] = reached;
    }

    const Topology& topology_;
    const Mfts& tables_;
    Lid group_;
    const absl::flat_hash_map<EndPortId, bool>& members_;

    absl::flat_hash_map<PortRef, std::size_t> reach_;
    absl::flat_hash_map<SwitchId, std::size_t> switches_;
    std::vector<std::pair<SwitchPort, SwitchPort>> cables_;
    std::size_t strays_ = 0;
};

}  // namespace

MulticastVerdict verify_multicast(const Topology& topology, const Routes& routes, const Mfts& tables, Lid group,
                                  const absl::flat_hash_map<EndPortId, bool>& members) {
    Flood flood(topology, tables, group, members);
    std::size_t senders = 0, receivers = 0, deliveries = 0;
    for (const auto& [port, receives] : members) {
        if (!topology[port].present || !topology[port].attachment) continue;
        ++senders;
        receivers += receives ? 1 : 0;
        deliveries += flood.from_member(topology[port].attachment);
    }

    MulticastVerdict verdict{.loops = flood.has_ring(), .strays = flood.strays()};
    verdict.leaves_backbones =
        flood.crosses_cables() &&
        std::ranges::none_of(routes.backbones, [&](const SpanningTree& tree) { return flood.keeps_to(tree); });
    // Without a ring nothing arrives twice, so a shortfall is the number of pairs missed.
    if (!verdict.loops && senders > 0) verdict.missed_pairs = (receivers * (senders - 1)) - deliveries;
    return verdict;
}

}  // namespace weft
