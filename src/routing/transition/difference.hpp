// The bookkeeping of a transition: which LFT entries still differ from the wanted ones, and which writes change them.
//
// Whether a change is safe is decided for one LID at a time, but an SMP writes a block of 64 LIDs. This class shows the
// caller each LID's differing entries, takes its decisions and their order, and packs them into waves of block writes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/transition/transition.hpp"

namespace weft {

class LftDifference {
public:
    // The differing entries of one LID, while step() asks what is to happen to them.
    class Entries;

    // `cabling` is used only for its channels. It must outlive this object, and so must the tables.
    LftDifference(const Topology& topology, const FabricTurns& cabling, const Lfts& installed, const Lfts& wanted);

    [[nodiscard]] bool empty() const { return columns_.empty(); }
    // The tables as they are after all the waves that step() has returned.
    [[nodiscard]] Lfts present_tables() const;

    // Calls `decide` for each LID that still differs, and returns the waves that carry out what it decided.
    Transition step(const std::function<void(Entries&)>& decide);

private:
    static constexpr std::size_t block_size = Lft::block_size;
    using Mask = std::uint64_t;  // a bit for each entry of a block

    // One block of one switch.
    struct Row {
        SwitchId at;
        Lft::Block present;
    };
    // The same block of LIDs on all the switches where it differs.
    struct Column {
        std::uint16_t index = 0;
        std::vector<Row> rows;
    };
    // What one step does with a row's entries. An entry is `awaited` if another switch's must be written after it, and
    // `after` names the switch that each entry waits for.
    struct Decisions {
        Mask differing = 0, moving = 0, blanking = 0, awaited = 0, written = 0;
        std::array<SwitchId, block_size> after{};
    };

    void open(const Column& column);
    [[nodiscard]] Mask ready(const Decisions& row) const;
    void schedule(Column& column, Transition& waves);

    const Topology& topology_;
    const FabricTurns& cabling_;
    const Lfts& wanted_;
    std::vector<Column> columns_;

    // For the column that step() is working on.
    std::vector<Decisions> decisions_;
    Indexed<SwitchId, std::uint32_t> row_of_;
    Indexed<SwitchId, const PortNum*> present_blocks_;         // null for a switch without a row
    std::array<std::vector<SwitchId>, block_size> differing_;  // for each LID
    // For the LID that step() is working on.
    std::vector<SwitchId> changed_;
    Indexed<SwitchId, SwitchId> first_sender_, next_sender_;
    Indexed<SwitchId, std::uint64_t> listed_;
    std::uint64_t stamp_ = 0;
};

// A hop is the channel by which a switch forwards the LID. It is none where the packet is delivered or dropped.
class LftDifference::Entries {
public:
    Entries(LftDifference& all, std::size_t block, std::size_t offset);

    [[nodiscard]] Lid lid() const { return lid_; }
    // The switches whose entries differ, each after the next one on its new route if that differs too.
    [[nodiscard]] std::span<const SwitchId> changed() const { return all_.changed_; }
    [[nodiscard]] bool is_changed(SwitchId at) const { return has(at, &Decisions::differing); }
    [[nodiscard]] bool is_moving(SwitchId at) const { return has(at, &Decisions::moving); }

    [[nodiscard]] PortNum old_port(SwitchId at) const {
        return all_.present_blocks_[at] != nullptr ? all_.present_blocks_[at][offset_] : all_.wanted_[at][lid_];
    }
    [[nodiscard]] ChannelId old_hop(SwitchId at) const { return all_.cabling_.channel_at(at, old_port(at)); }
    [[nodiscard]] ChannelId new_hop(SwitchId at) const { return all_.cabling_.channel_at(at, all_.wanted_[at][lid_]); }
    [[nodiscard]] SwitchId beyond(ChannelId hop) const { return all_.cabling_.far_end(hop).id; }

    // Visits the switches whose old hop leads to `to`, which must be one of changed().
    void for_each_sender(SwitchId to, auto visit) const {
        for (SwitchId from = all_.first_sender_[to]; from; from = all_.next_sender_[from]) visit(from);
    }

    // Writes the new entry, in a later wave than that of `after`, which must be moving too.
    void move(SwitchId at, SwitchId after = {});
    // Empties the entry, so that the switch drops the LID's packets.
    void blank(SwitchId at) { decisions(at).blanking |= bit_; }

private:
    void list_senders(std::uint64_t stamp);
    [[nodiscard]] Decisions& decisions(SwitchId at) const { return all_.decisions_[all_.row_of_[at]]; }
    [[nodiscard]] bool has(SwitchId at, Mask Decisions::* mask) const {
        return all_.row_of_[at] < all_.decisions_.size() && (decisions(at).*mask & bit_) != 0;
    }

    LftDifference& all_;
    Lid lid_;
    std::size_t offset_;
    Mask bit_;
};

}  // namespace weft
