// The one way in which routes move for jobs. It keeps such a move harmless.
//
// An entry may have three versions: the base routing's, which knows of no job, the one that stands on the switch, and
// the new one. The editor takes a new version only if every mix of the versions of that LID's entries uses turns that
// fit one graph without a cycle. A forwarding loop would be a cycle of turns too. So the blocks may be written in any
// order, with no wait and no packet lost, and any entry may later go back to the base routing just as freely.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"

namespace weft {

class RouteEditor {
public:
    // `standing` is `base`, or what an earlier editor made of it. Its `turns` must be set. `installed` differs
    // from it on switches that are behind. All must outlive this.
    RouteEditor(const SwitchGraph& graph, const Routes& base, const Routes& standing, const Lfts& installed);

    [[nodiscard]] const SwitchGraph& graph() const { return graph_; }
    // None where the packet is delivered or dropped.
    [[nodiscard]] ChannelId hop(SwitchId at, Lid lid) const { return graph_.channel_at(at, tables_[at][lid]); }
    void for_each_hop(SwitchId from, Lid lid, auto visit) const {
        for (ChannelId next = hop(from, lid); next; next = hop(graph_[next].to, lid)) visit(next);
    }

    // Whether the LID may take these hops, which follow each other. If so, their turns are set aside for it.
    bool admit(Lid lid, std::span<const ChannelId> path);
    // Does so, and changes the entries.
    bool try_route(Lid lid, std::span<const ChannelId> path);
    // Gives every LID but these its base routes back.
    void withdraw_all_but(const Indexed<Lid, bool>& kept);

    // Each LFT block that has changed will cost one SMP.
    [[nodiscard]] std::size_t changed_blocks() const { return changed_blocks_.size(); }
    [[nodiscard]] bool has_changed_block(SwitchId at, Lid lid) const {
        return changed_blocks_.contains({at, Lft::block_of(lid)});
    }

    // The last call.
    Routes finish();

private:
    const SwitchGraph& graph_;
    const Routes& base_;
    const Routes& standing_;
    const Lfts& installed_;
    Lfts tables_;
    std::shared_ptr<FabricTurns> turns_;
    std::vector<TurnGraph::Turn> missing_;
    absl::flat_hash_set<std::pair<SwitchId, std::size_t>> changed_blocks_;
};

// Calls `visit(lid)` for each entry in which two tables differ.
void for_each_difference(const Lft& one, const Lft& other, auto visit) {
    for (const std::size_t index : one.differing_blocks(other)) {
        const Lft::Block ours = one.block(index), theirs = other.block(index);
        for (std::size_t offset = 0; offset < Lft::block_size; ++offset)
            if (ours[offset] != theirs[offset]) visit(Lid{(index * Lft::block_size) + offset});
    }
}

// Adds to `missing` the turns that `turns` lacks for packets of one LID that leave by `exit`: from each version of each
// neighbour's entry that leads there, and into each version of the next switch's entry.
void list_missing_turns(const Topology& topology, const FabricTurns& turns, std::span<const Lfts* const> versions,
                        Lid lid, SwitchPort exit, std::vector<TurnGraph::Turn>& missing);

}  // namespace weft
