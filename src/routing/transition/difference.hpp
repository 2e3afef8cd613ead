// The entries in which two sets of tables differ, and the writes that remove the difference.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "routing/fabric_turns.hpp"
#include "routing/transition.hpp"

namespace weft {

class Difference {
public:
    // Those of one LID, while a step of the plan decides what happens to them.
    class Entries;

    // `cabling` gives the channels, and must outlive this, as must the tables.
    Difference(const Topology& topology, const FabricTurns& cabling, const ForwardingTables& installed,
               const ForwardingTables& wanted);

    [[nodiscard]] bool empty() const { return columns_.empty(); }
    // With every write so far.
    [[nodiscard]] ForwardingTables present_tables() const;

    // Calls `decide` for each LID that still differs, and returns the waves that carry out what it decided.
    Transition step(const std::function<void(Entries&)>& decide);

private:
    static constexpr std::size_t block_size = ForwardingTable::block_size;
    using Mask = std::uint64_t;  // a bit for each entry of a block

    // One block of one switch.
    struct Row {
        SwitchId at;
        ForwardingTable::Block present;
    };
    struct Column {
        std::uint16_t index = 0;
        std::vector<Row> rows;
    };
    // What a step does with a row.
    struct Decisions {
        Mask differing = 0, moving = 0, blanking = 0, awaited = 0, written = 0;
        std::array<SwitchId, block_size> after{};
    };

    void open(const Column& column);
    [[nodiscard]] Mask ready(const Decisions& row) const;
    void schedule(Column& column, Transition& waves);

    const Topology& topology_;
    const FabricTurns& cabling_;
    const ForwardingTables& wanted_;
    std::vector<Column> columns_;

    // For the column in hand.
    std::vector<Decisions> decisions_;
    Indexed<SwitchId, std::uint32_t> row_of_;
    Indexed<SwitchId, const PortNum*> present_blocks_;         // null for a switch without a row
    std::array<std::vector<SwitchId>, block_size> differing_;  // for each LID
    // For the LID in hand.
    std::vector<SwitchId> changed_;
    Indexed<SwitchId, SwitchId> first_sender_, next_sender_;
    Indexed<SwitchId, std::uint64_t> listed_;
    std::uint64_t stamp_ = 0;
};

// A hop is none where a packet is delivered or dropped.
class Difference::Entries {
public:
    Entries(Difference& all, std::size_t block, std::size_t offset);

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

    // The switches whose old hop leads to a changed one.
    template <class Visit>
    void for_each_sender(SwitchId to, Visit visit) const {
        for (SwitchId from = all_.first_sender_[to]; from; from = all_.next_sender_[from]) visit(from);
    }

    // Writes the new entry, in a later wave than that of `after`, which must be moving too.
    void move(SwitchId at, SwitchId after = {});
    void blank(SwitchId at) { decisions(at).blanking |= bit_; }

private:
    void list_senders(std::uint64_t stamp);
    [[nodiscard]] Decisions& decisions(SwitchId at) const { return all_.decisions_[all_.row_of_[at]]; }
    [[nodiscard]] bool has(SwitchId at, Mask Decisions::* mask) const {
        return all_.row_of_[at] < all_.decisions_.size() && (decisions(at).*mask & bit_) != 0;
    }

    Difference& all_;
    Lid lid_;
    std::size_t offset_;
    Mask bit_;
};

}  // namespace weft
