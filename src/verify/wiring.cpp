#include "verify/wiring.hpp"

#include <algorithm>

namespace weft {
namespace {

using Fate = RouteTree::Fate;

// Follows each switch's route only as far as the first switch whose fate is known.
void settle_fates(RouteTree& tree, std::vector<SwitchId>& trail) {
    tree.fates.assign(tree.ports.size(), Fate::unknown);
    tree.order.clear();
    for (const SwitchId start : tree.ports.ids()) {
        SwitchId at = start;
        // Meeting its own trail, a route finds the right answer already there.
        for (; at && tree.fates[at] == Fate::unknown; at = tree.next[at].id) {
            tree.fates[at] = Fate::loops;
            trail.push_back(at);
        }
        if (trail.empty()) continue;
        const bool delivered = tree.target.at == SwitchPort{trail.back(), tree.ports[trail.back()]};
        const Fate fate = at ? tree.fates[at] : delivered ? Fate::arrives : Fate::dropped;
        for (; !trail.empty(); trail.pop_back()) {
            tree.fates[trail.back()] = fate;
            tree.order.push_back(trail.back());
        }
    }
}

}  // namespace

Wiring::Wiring(const Topology& topology) {
    for (const SwitchId id : topology.switches()) {
        for (const Port& port : topology.node_of(id).ports) {
            const SwitchId far = port.peer && !port.delivers_to ? topology[port.peer.node].switch_id : SwitchId{};
            cables_.push_back(far ? Cable{{far, port.peer.port}, port.held_out, port.link.lanes} : Cable{});
        }
        first_slots_.push_back(cables_.size());
    }
    find_pieces(topology);

    present_hosts_.resize(pieces_.size());
    targets_.resize(topology.highest_lid().value() + 1);
    for (const EndPortId id : topology.end_ports()) {
        if (!topology.is_destination(id)) continue;
        const EndPort& port = topology[id];
        const bool is_present_host = port.present && topology.is_host(id);
        present_hosts_[port.attachment.id] += is_present_host;
        for (const Lid lid : port.lids())
            targets_[lid] = {port.attachment, pieces_[port.attachment.id], is_present_host};
    }
}

void Wiring::find_pieces(const Topology& topology) {
    pieces_.resize(topology.switches().size());
    for (const SwitchId first : switches()) {
        if (pieces_[first] || !topology[first].present) continue;
        pieces_[first] = Piece{piece_count_++};
        for (std::vector<SwitchId> open{first}; !open.empty();) {
            const SwitchId at = open.back();
            open.pop_back();
            for (const PortNum port : ports(at)) {
                const Cable out = cable({at, port});
                if (!out.far || out.held_out || pieces_[out.far.id]) continue;
                pieces_[out.far.id] = pieces_[first];
                open.push_back(out.far.id);
            }
        }
    }
}

std::size_t block_count(const Wiring& wiring, const ForwardingTables& tables) {
    std::size_t count = ForwardingTable::block_of(Lid{wiring.lid_count() - 1}) + 1;
    for (const ForwardingTable& table : tables) count = std::max(count, table.block_count());
    return count;
}

void for_each_route_tree(const Wiring& wiring, const ForwardingTables& tables, std::size_t block,
                         const std::function<void(const RouteTree&)>& visit) {
    Indexed<SwitchId, ForwardingTable::Block> blocks;
    blocks.reserve(wiring.switches().size());
    for (const SwitchId at : wiring.switches())
        blocks.add(tables.has(at) ? tables[at].block(block) : ForwardingTable().block(block));

    RouteTree tree;
    tree.ports.resize(blocks.size());
    tree.next.resize(blocks.size());
    std::vector<SwitchId> trail;
    for (std::size_t offset = 0; offset < ForwardingTable::block_size; ++offset) {
        tree.lid = Lid{(block * ForwardingTable::block_size) + offset};
        tree.target = wiring.target(tree.lid);
        for (const SwitchId at : wiring.switches()) {
            tree.ports[at] = blocks[at][offset];
            tree.next[at] = wiring.cable({at, tree.ports[at]}).far;
        }
        settle_fates(tree, trail);
        visit(tree);
    }
}

}  // namespace weft
