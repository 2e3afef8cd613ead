#include "verify/route_tree.hpp"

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
        // Each switch on the way is marked as looping for now. If the route comes back to one of them, that is the
        // right answer.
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

std::size_t block_count(const Wiring& wiring, const Lfts& tables) {
    std::size_t count = Lft::block_of(Lid{wiring.lid_count() - 1}) + 1;
    for (const Lft& table : tables) count = std::max(count, table.block_count());
    return count;
}

void for_each_route_tree(const Wiring& wiring, const Lfts& tables, std::size_t block,
                         const std::function<void(const RouteTree&)>& visit) {
    Indexed<SwitchId, Lft::Block> blocks;
    blocks.reserve(wiring.switches().size());
    for (const SwitchId at : wiring.switches()) blocks.add(table_of(tables, at).block(block));

    RouteTree tree;
    tree.ports.resize(blocks.size());
    tree.next.resize(blocks.size());
    std::vector<SwitchId> trail;
    for (std::size_t offset = 0; offset < Lft::block_size; ++offset) {
        tree.lid = Lid{(block * Lft::block_size) + offset};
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
