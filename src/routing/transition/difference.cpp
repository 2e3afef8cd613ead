#include "routing/transition/difference.hpp"

#include <algorithm>

#include "routing/bits.hpp"

namespace weft {
namespace {

constexpr std::uint32_t no_row = UINT32_MAX;
// In the first waves, a block is held back until all its entries may be written, which saves writing it twice. After so
// many waves it is written in parts, so that the transition does not grow too long.
constexpr std::size_t waves_of_whole_blocks = 6;

}  // namespace

LftDifference::LftDifference(const Topology& topology, const FabricTurns& cabling, const Lfts& installed,
                             const Lfts& wanted)
    : topology_(topology),
      cabling_(cabling),
      wanted_(wanted),
      row_of_(wanted.size(), no_row),
      present_blocks_(wanted.size()),
      first_sender_(wanted.size()),
      next_sender_(wanted.size()),
      listed_(wanted.size()) {
    const Lft none;
    for (const SwitchId at : wanted.ids()) {
        if (!topology[at].present) continue;
        const Lft& table = installed.has(at) ? installed[at] : none;
        for (const std::size_t index : table.differing_blocks(wanted[at])) {
            if (index >= columns_.size()) columns_.resize(index + 1);
            columns_[index].index = index;
            columns_[index].rows.push_back({at, table.block(index)});
        }
    }
    std::erase_if(columns_, [](const Column& column) { return column.rows.empty(); });
}

Lfts LftDifference::present_tables() const {
    Lfts tables = wanted_;
    for (const Column& column : columns_)
        for (const Row& row : column.rows) tables[row.at].amend_block(column.index, row.present);
    return tables;
}

void LftDifference::open(const Column& column) {
    decisions_.assign(column.rows.size(), {});
    for (std::vector<SwitchId>& switches : differing_) switches.clear();
    for (std::size_t index = 0; index < column.rows.size(); ++index) {
        const Row& row = column.rows[index];
        row_of_[row.at] = index;
        present_blocks_[row.at] = row.present.data();
        const auto wanted = wanted_[row.at].view(column.index);
        for (std::size_t offset = 0; offset < block_size; ++offset) {
            if (row.present[offset] == wanted[offset]) continue;
            decisions_[index].differing |= Mask{1} << offset;
            differing_[offset].push_back(row.at);
        }
    }
}

LftDifference::Entries::Entries(LftDifference& all, std::size_t block, std::size_t offset)
    : all_(all), lid_((block * block_size) + offset), offset_(offset), bit_(Mask{1} << offset) {
    all.changed_.clear();
    const std::uint64_t stamp = ++all.stamp_;
    for (const SwitchId start : all.differing_[offset]) {
        const std::size_t first = all.changed_.size();
        for (SwitchId at = start; at && is_changed(at) && std::exchange(all.listed_[at], stamp) != stamp;) {
            all.changed_.push_back(at);
            all.first_sender_[at] = {};
            at = new_hop(at) ? beyond(new_hop(at)) : SwitchId{};
        }
        std::reverse(all.changed_.begin() + static_cast<std::ptrdiff_t>(first), all.changed_.end());
    }
    list_senders(stamp);
}

void LftDifference::Entries::list_senders(std::uint64_t stamp) {
    const auto list = [&](SwitchId from, SwitchId to) {
        all_.next_sender_[from] = std::exchange(all_.first_sender_[to], from);
    };
    // With many changed switches, it is quicker to look at every switch than at the neighbours of each.
    if (all_.changed_.size() * 32 > all_.wanted_.size()) {
        for (const SwitchId from : all_.wanted_.ids())
            if (const ChannelId hop = old_hop(from); hop && all_.listed_[beyond(hop)] == stamp) list(from, beyond(hop));
        return;
    }
    for (const SwitchId at : all_.changed_)
        for (const PortNum port : all_.topology_.node_of(at).external_ports())
            if (const ChannelId back = all_.cabling_.channel_at(at, port))
                if (const SwitchPort from = all_.cabling_.far_end(back); old_port(from.id) == from.port)
                    list(from.id, at);
}

void LftDifference::Entries::move(SwitchId at, SwitchId after) {
    decisions(at).moving |= bit_;
    decisions(at).after[offset_] = after;
    if (after) decisions(after).awaited |= bit_;
}

// The entries of a row that are yet to be written and wait for no other switch.
LftDifference::Mask LftDifference::ready(const Decisions& row) const {
    Mask ready = row.blanking & ~row.written;
    for_each_bit(row.moving & ~row.written, [&](std::size_t offset) {
        const SwitchId after = row.after[offset];
        ready |= (after ? decisions_[row_of_[after]].written : ~Mask{0}) & (Mask{1} << offset);
    });
    return ready;
}

void LftDifference::schedule(Column& column, Transition& waves) {
    std::vector<Mask> writes(decisions_.size());
    for (std::size_t wave = 0;; ++wave) {
        const auto is_whole = [&](std::size_t index) {
            const Decisions& row = decisions_[index];
            return writes[index] != 0 && (writes[index] | row.written) == (row.moving | row.blanking);
        };
        bool any_whole = false, any = false;
        for (std::size_t index = 0; index < writes.size(); ++index) {
            writes[index] = ready(decisions_[index]);
            any = any || writes[index] != 0;
            any_whole = any_whole || is_whole(index);
        }
        if (!any) return;
        if (wave == waves.size()) waves.emplace_back();
        const bool in_parts = !any_whole || wave >= waves_of_whole_blocks;
        for (std::size_t index = 0; index < writes.size(); ++index) {
            Decisions& decided = decisions_[index];
            if (!is_whole(index) && !(in_parts && (writes[index] & decided.awaited) != 0)) continue;
            Row& row = column.rows[index];
            const Lft::Block wanted = wanted_[row.at].block(column.index);
            for_each_bit(writes[index], [&](std::size_t offset) {
                row.present[offset] = (decided.blanking >> offset & 1U) != 0 ? no_port : wanted[offset];
            });
            decided.written |= writes[index];
            waves[wave].blanks |= (decided.blanking & writes[index]) != 0;
            waves[wave].writes.push_back({row.at, column.index, row.present});
        }
    }
}

Transition LftDifference::step(const std::function<void(Entries&)>& decide) {
    Transition waves;
    for (Column& column : columns_) {
        open(column);
        Mask lids = 0;
        for (const Decisions& row : decisions_) lids |= row.differing;
        for_each_bit(lids, [&](std::size_t offset) {
            Entries entries(*this, column.index, offset);
            decide(entries);
        });
        schedule(column, waves);
        for (const Row& row : column.rows) {
            row_of_[row.at] = no_row;
            present_blocks_[row.at] = nullptr;
        }
        std::erase_if(column.rows, [&](const Row& row) { return row.present == wanted_[row.at].block(column.index); });
    }
    std::erase_if(columns_, [](const Column& column) { return column.rows.empty(); });
    return waves;
}

}  // namespace weft
