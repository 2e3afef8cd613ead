#include "verify/turn_counts.hpp"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/cancellation.hpp"
#include "verify/backbone_turns.hpp"
#include "verify/route_tree.hpp"
#include "verify/whole_table.hpp"

namespace weft {
namespace {

constexpr std::size_t block_size = Lft::block_size;

bool is_on_vl_zero(const VlAssignment& vls) {
    return vls.first == 0 && vls.sls.empty() && vls.map_choices.empty() && vls.multicast_sl == Sl{0};
}

// Checks one switch's entries for the given LIDs, and calls `count(buffer, cell)` for the turn that each leads to at
// the next switch. False if an entry is wrong. Different switches touch different cells, so they can be counted in
// parallel.
bool count_turns(const Wiring& wiring, const Lfts& tables, BufferDependencies& counts, SwitchId at, const auto& lids,
                 auto&& count) {
    struct Onward {
        Buffer buffer;
        const Lft* table = nullptr;
        std::span<std::uint16_t> exits;  // empty if routes may not go this way
    };
    // Filled as they are needed: a repair touches only a port or two of each switch.
    std::vector<Onward> onward(wiring.ports(at).size());
    const auto look_beyond = [&](PortNum port) {
        const Wiring::Cable cable = wiring.cable({at, port});
        if (!cable.far || cable.held_out || cable.vls == 0) return Onward{};
        return Onward{{cable.far}, &table_of(tables, cable.far.id), counts.exits(wiring, {cable.far})};
    };

    // Counted in batches, so that the cache misses of reading many tables overlap.
    std::array<std::pair<const Onward*, unsigned>, block_size> batch;
    std::size_t waiting = 0;
    const auto count_batch = [&] {
        for (const auto& [next, exit] : std::span(batch).first(std::exchange(waiting, 0))) {
            if (exit >= next->exits.size()) return false;
            count(next->buffer, next->exits[exit]);
        }
        return true;
    };

    const Lft& table = table_of(tables, at);
    for (const Lid lid : lids) {
        const PortNum port = table[lid];
        const Wiring::Target target = wiring.target(lid);
        if (!wiring.must_reach(at, target)) {
            if (port != no_port) return false;
        } else if (target.at != SwitchPort{at, port}) {
            if (port.value() >= onward.size()) return false;
            Onward& next = onward[port.value()];
            if (next.exits.empty()) next = look_beyond(port);
            if (next.exits.empty()) return false;
            batch[waiting++] = {&next, (*next.table)[lid].value()};
            if (waiting == batch.size() && !count_batch()) return false;
        }
    }
    return count_batch();
}

void count_turns(const Wiring& wiring, BufferDependencies& counts, std::span<const Turn> turns, auto&& count) {
    for (const Turn& turn : turns) {
        const Buffer buffer{{turn.at, turn.input}};
        count(buffer, counts.exits(wiring, buffer)[turn.output.value()]);
    }
}

template <class T>
std::vector<T> each_once(std::vector<T> items) {
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
}

// The entries whose soundness or turn may differ between two routings.
class ChangedEntries {
public:
    ChangedEntries(const Wiring& old_wiring, const Lfts& old_tables, const Wiring& wiring, const Lfts& tables)
        : old_wiring_(old_wiring),
          old_tables_(old_tables),
          wiring_(wiring),
          tables_(tables),
          marks_(wiring.switches().size()) {}

    // Marks the entries. False if there are too many, or if the fabric has split or joined.
    bool find() {
        if (!pieces_correspond()) return false;
        for (const Lid lid : all_lids())
            if (has_moved(lid) && allowance_ >= 0)
                for (const SwitchId at : wiring_.switches()) mark(at, lid);
        for (const SwitchId at : wiring_.switches()) {
            if (allowance_ < 0) return false;
            mark_changed_entries(at);
            mark_changed_cables(at);
        }
        return true;
    }

    std::vector<Lid> take_lids(SwitchId at) { return each_once(std::move(marks_[at])); }

    // The switches at which two whole backbones, each in its own wiring, may have different branches.
    [[nodiscard]] std::vector<SwitchId> rebranched(const SpanningTree& before, const SpanningTree& after) const {
        const auto parent = [](const Wiring& wiring, const SpanningTree& tree, SwitchId at) {
            const bool is_there = at.value() < wiring.switches().size() && wiring.piece(at);
            return is_there ? wiring.cable({at, tree[at]}).far : SwitchPort{};
        };
        std::vector<SwitchId> found;
        for (const SwitchId at : wiring_.switches()) {
            const SwitchPort was = parent(old_wiring_, before, at), is = parent(wiring_, after, at);
            if (was != is || (is && before[at] != after[at])) found.insert(found.end(), {at, was.id, is.id});
        }
        std::erase(found, SwitchId{});
        return each_once(std::move(found));
    }

    // Where a cable has changed, turns that were already counted may now lead somewhere else.
    std::vector<SwitchPort> recabled;

private:
    [[nodiscard]] NumberRange<Lid> all_lids() const { return {0, blocks_ * block_size}; }
    [[nodiscard]] bool is_old(SwitchId at) const { return at.value() < old_wiring_.switches().size(); }

    [[nodiscard]] bool has_moved(Lid lid) const { return old_wiring_.target(lid).at != wiring_.target(lid).at; }

    // No piece has split, and none have joined.
    [[nodiscard]] bool pieces_correspond() const {
        Indexed<Wiring::Piece, Wiring::Piece> becomes(old_wiring_.piece_count()), was(wiring_.piece_count());
        for (const SwitchId at : old_wiring_.switches()) {
            const Wiring::Piece before = old_wiring_.piece(at), after = wiring_.piece(at);
            if (!before || !after) continue;
            if (!becomes[before] && !was[after]) {
                becomes[before] = after;
                was[after] = before;
            }
            if (becomes[before] != after) return false;
        }
        return true;
    }

    void mark(SwitchId at, Lid lid) {
        marks_[at].push_back(lid);
        --allowance_;
    }

    // A changed entry also changes the turn of each neighbour that sends this way.
    void mark_changed_entries(SwitchId at) {
        const Lft &before = table_of(old_tables_, at), &after = table_of(tables_, at);
        std::vector<Lid> changed;
        for (const std::size_t block : before.differing_blocks(after)) {
            const auto was = before.view(block), is = after.view(block);
            for (std::size_t offset = 0; offset < block_size; ++offset)
                if (was[offset] != is[offset]) changed.emplace_back((block * block_size) + offset);
        }
        // A LID that has moved is marked everywhere already.
        std::erase_if(changed, [&](Lid lid) { return has_moved(lid); });
        if (changed.empty()) return;
        for (const Lid lid : changed) mark(at, lid);
        for (const PortNum port : wiring_.ports(at))
            if (const SwitchPort from = wiring_.cable({at, port}).far) {
                const Lft& table = table_of(tables_, from.id);
                for (const Lid lid : changed)
                    if (table[lid] == from.port) mark(from.id, lid);
            }
    }

    void mark_changed_cables(SwitchId at) {
        const bool came_or_went = !is_old(at) || bool(old_wiring_.piece(at)) != bool(wiring_.piece(at));
        if (!came_or_went && wiring_.is_same_in(old_wiring_, at)) return;
        std::array<bool, 256> changed{};
        bool any = came_or_went;
        for (const PortNum port : wiring_.ports(at))
            if (came_or_went || old_wiring_.cable({at, port}) != wiring_.cable({at, port})) {
                any = changed[port.value()] = true;
                recabled.push_back({at, port});
            }
        if (!any) return;
        const Lft& table = table_of(tables_, at);
        for (const Lid lid : all_lids())
            if (came_or_went || changed[table[lid].value()]) mark(at, lid);
    }

    const Wiring& old_wiring_;
    const Lfts& old_tables_;
    const Wiring& wiring_;
    const Lfts& tables_;
    std::size_t blocks_ = std::max(block_count(old_wiring_, old_tables_), block_count(wiring_, tables_));
    Indexed<SwitchId, std::vector<Lid>> marks_;
    // Past this many marks, counting everything afresh is as quick.
    std::ptrdiff_t allowance_ = std::max<std::ptrdiff_t>(marks_.size() * blocks_ * block_size / 32, 1 << 14);
};

}  // namespace

std::unique_ptr<TurnCounts> TurnCounts::prove(const Topology& topology, const Routes& routes,
                                              std::span<const Turn> extra_turns, const std::stop_token& stop) {
    if (!is_on_vl_zero(*routes.vls)) return nullptr;
    auto proof = std::make_unique<TurnCounts>(Wiring(topology), routes);
    const Wiring& wiring = proof->wiring_;
    const auto multicast_turns = backbone_turns(wiring, routes.backbones, Sl{0});
    if (!multicast_turns) return nullptr;

    const auto add = [](Buffer, std::uint16_t& cell) { ++cell; };
    const std::size_t blocks = block_count(wiring, routes.tables);
    std::atomic<bool> sound = true;
    tbb::parallel_for(std::size_t{0}, wiring.switches().size(), [&](std::size_t at) {
        if (stop.stop_requested()) return;
        if (sound && !count_whole_table(wiring, routes.tables, blocks, SwitchId{at}, proof->counts_)) sound = false;
    });
    throw_if_stopped(stop);
    count_turns(wiring, proof->counts_, *multicast_turns, add);
    count_turns(wiring, proof->counts_, extra_turns, [](Buffer, std::uint16_t& cell) { cell |= 1; });
    if (!sound) return nullptr;
    proof->depths_ = proof->counts_.find_depths(wiring);
    return proof->depths_.size() == wiring.slot_count() ? std::move(proof) : nullptr;
}

bool TurnCounts::follow(const Topology& topology, const Routes& routes) {
    if (!is_on_vl_zero(*routes.vls) || routes.backbones.size() != backbones_.size()) return false;
    Wiring wiring(topology, wiring_);
    ChangedEntries difference(wiring_, tables_, wiring, routes.tables);
    if (!difference.find()) return false;
    counts_.grow(wiring);

    // A new cycle must pass through a new turn or a changed cable, so only those buffers are suspects. New routes are
    // added before old ones are taken off, so that a turn which stays in use never counts 0 and looks new.
    std::vector<Buffer> suspects;
    for (const SwitchPort end : difference.recabled)
        if (wiring.cable(end).far)
            for (const PortNum input : wiring.ports(end.id)) suspects.push_back({{end.id, input}});
    const auto add = [&](Buffer buffer, std::uint16_t& cell) {
        if (cell++ == 0) suspects.push_back(buffer);
    };
    const auto remove = [](Buffer, std::uint16_t& cell) { --cell; };
    for (const SwitchId at : wiring.switches()) {
        const std::vector<Lid> lids = difference.take_lids(at);
        if (lids.empty()) continue;
        if (!count_turns(wiring, routes.tables, counts_, at, lids, add)) return false;
        if (at.value() < wiring_.switches().size()) count_turns(wiring_, tables_, counts_, at, lids, remove);
    }
    std::vector<Turn> added, removed;
    for (std::size_t index = 0; index < backbones_.size(); ++index) {
        const SpanningTree &before = backbones_[index], &after = routes.backbones[index];
        if (find_break(wiring, after)) return false;
        for (const SwitchId at : difference.rebranched(before, after)) {
            add_backbone_turns(wiring, after, at, Sl{0}, added);
            if (at.value() < wiring_.switches().size()) add_backbone_turns(wiring_, before, at, Sl{0}, removed);
        }
    }
    count_turns(wiring, counts_, added, add);
    count_turns(wiring_, counts_, removed, remove);
    if (!counts_.deepen(wiring, std::move(suspects), depths_)) return false;

    wiring_ = std::move(wiring);
    tables_ = routes.tables;
    backbones_ = routes.backbones;
    return true;
}

}  // namespace weft
