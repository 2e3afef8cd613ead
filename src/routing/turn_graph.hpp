// The channel dependency graph of one VL, with which engines avoid credit loops.
//
// A channel is one direction of a cable between switches. A turn is one channel taken right after another: a packet
// holds a buffer of the first while it waits for credit on the second. If turns form a cycle, all its buffers can fill
// and wait for each other for ever. That is a credit loop. So an engine asks here before it uses a turn, and the graph
// refuses any that would close a cycle.
//
// Each channel has a rank, and every turn leads to a higher rank. A new turn that already does so is safe after one
// comparison. Only the others need a search, which either finds a cycle or changes some ranks.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "routing/switch_graph.hpp"

namespace weft {

class TurnGraph {
public:
    struct Turn {
        ChannelId from, to;
    };

    TurnGraph() = default;
    // On the channels of the graph, with no turns yet.
    explicit TurnGraph(const SwitchGraph& graph);
    // Channels [first_channels[s], first_channels[s + 1]) leave switch s, and `reverses` has each one's other
    // direction, or none for a port without a cable. There are no turns yet.
    TurnGraph(std::span<const std::uint32_t> first_channels, std::span<const ChannelId> reverses);

    // In all the functions below, `to` must leave the switch at which `from` arrives.

    [[nodiscard]] bool has(ChannelId from, ChannelId to) const { return onward_.test(from, slot(to)); }
    // Whether try_add() would succeed without a search.
    [[nodiscard]] bool follows_order(ChannelId from, ChannelId to) const { return ranks_[from] < ranks_[to]; }
    // Whether try_add() is already known to fail.
    [[nodiscard]] bool is_refused(ChannelId from, ChannelId to) const { return refused_.test(from, slot(to)); }
    // True if the turn is there afterwards; false, with no change, if it would close a cycle.
    bool try_add(ChannelId from, ChannelId to) { return has(from, to) || (!is_refused(from, to) && insert(from, to)); }
    // Adds all of the turns, or none if together they would close a cycle.
    bool try_add_all(std::span<const Turn> turns);

    // Bulk loading: add turns unchecked, then call sort() before anything else.
    void add_unchecked(ChannelId from, ChannelId to);
    // Ranks the channels afresh. False if the turns hold a cycle; the graph is then good only for has(), isolate() and
    // sort().
    [[nodiscard]] bool sort();

    // A trial is a run of try_add() calls that is kept or undone as a whole. Trials nest.
    [[nodiscard]] std::size_t begin_trial();
    void keep_trial();
    void undo_trial(std::size_t mark);
    // Calls `add` in a trial, which is kept only if that returns true.
    bool in_trial(auto&& add) {
        const std::size_t mark = begin_trial();
        const bool added = add();
        added ? keep_trial() : undo_trial(mark);
        return added;
    }

    // Removes every turn into or out of either direction of a cable.
    void isolate(ChannelId channel);
    // Makes two channels the two directions of one cable, with no turns. Any cables that they had before are removed.
    void connect(ChannelId a, ChannelId b);

    void for_each_after(ChannelId from, auto visit) const {
        if (!reverses_[from]) return;
        onward_.for_each(from, [&, first = firsts_[reverses_[from]]](unsigned bit) { visit(ChannelId{first + bit}); });
    }
    void for_each_before(ChannelId to, auto visit) const {
        backward_.for_each(to, [&, first = firsts_[to]](unsigned bit) { visit(reverses_[ChannelId{first + bit}]); });
    }

    [[nodiscard]] std::size_t channel_count() const { return reverses_.size(); }

private:
    // For each channel, one bit for each port of a switch.
    class BitRows {
    public:
        BitRows() = default;
        BitRows(std::size_t rows, std::size_t bits) : row_words_((bits + 63) / 64), words_(rows * row_words_) {}

        [[nodiscard]] bool test(ChannelId row, unsigned bit) const { return (words_[at(row, bit)] & mask(bit)) != 0; }
        void set(ChannelId row, unsigned bit) { words_[at(row, bit)] |= mask(bit); }
        void reset(ChannelId row, unsigned bit) { words_[at(row, bit)] &= ~mask(bit); }

        void for_each(ChannelId row, auto visit) const {
            for (std::size_t word = 0; word < row_words_; ++word)
                for (std::uint64_t bits = words_[(row.value() * row_words_) + word]; bits != 0; bits &= bits - 1)
                    visit(static_cast<unsigned>((word * 64) + std::countr_zero(bits)));
        }

    private:
        [[nodiscard]] std::size_t at(ChannelId row, unsigned bit) const {
            return (row.value() * row_words_) + (bit / 64);
        }
        static std::uint64_t mask(unsigned bit) { return std::uint64_t{1} << (bit % 64); }

        std::size_t row_words_ = 0;
        std::vector<std::uint64_t> words_;
    };

    // One side of the search for a cycle: onward from a new turn's end, or back from its start.
    struct Search {
        std::vector<ChannelId> found;
        std::size_t scanned = 0;
        std::int64_t nearest_outside = 0;  // the closest rank of a neighbour that keeps its rank
    };

    [[nodiscard]] unsigned slot(ChannelId channel) const { return channel.value() - firsts_[channel]; }
    bool insert(ChannelId from, ChannelId to);
    bool make_room(ChannelId from, ChannelId to);
    bool move_past(Search& search, std::int64_t limit, int direction);
    void spread_ranks();
    void erase(ChannelId from, ChannelId to);
    void forget_refusals(std::size_t keep);

    Indexed<ChannelId, std::uint32_t> firsts_;  // the first channel of each channel's own switch
    Indexed<ChannelId, ChannelId> reverses_;
    BitRows onward_, backward_, refused_;
    Indexed<ChannelId, std::int64_t> ranks_;

    std::vector<Turn> refusals_, tried_;
    std::vector<std::size_t> trials_;  // for each open trial, how many of `refusals_` outlast its undoing

    Search ahead_, behind_;
    Indexed<ChannelId, std::uint64_t> seen_;
    std::uint64_t searches_ = 0;
};

}  // namespace weft
