// A switch's linear forwarding table (LFT): the output port for each unicast LID.
//
// The wanted routes, the acknowledged ones and every snapshot each hold all LFTs, so copies share their bytes. A repair
// changes few entries. It "amends" a table, which lays the changed blocks over the shared bytes and copies nothing
// else.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/shared.hpp"
#include "fabric/topology.hpp"

namespace weft {

// One byte for each LID, in whole blocks of 64, as SMPs write them.
class Lft {
public:
    static constexpr std::size_t block_size = 64;
    using Block = std::array<PortNum, block_size>;

    static constexpr std::size_t block_of(Lid lid) { return lid.value() / block_size; }

    Lft() = default;
    // With room up to `top`, and no routes.
    explicit Lft(Lid top) { reserve(top); }

    // `no_port` if there is no route, also beyond the end.
    PortNum operator[](Lid lid) const {
        if (lid.value() >= size_) return no_port;
        return may_be_amended(block_of(lid)) ? view(block_of(lid))[lid.value() % block_size] : first_[lid.value()];
    }
    // Grows the table if it must.
    void set(Lid lid, PortNum port);
    void reserve(Lid top);

    [[nodiscard]] std::size_t block_count() const { return size_ / block_size; }
    // All `no_port` beyond the end.
    [[nodiscard]] Block block(std::size_t index) const;
    void set_block(std::size_t index, const Block& block);
    // As block(), without a copy. It is valid until the table is next edited.
    [[nodiscard]] std::span<const PortNum, block_size> view(std::size_t index) const;
    // As view(), for `count` blocks in a row. They are copied into `spare` only if they do not lie in one piece.
    [[nodiscard]] std::span<const PortNum> view(std::size_t first, std::size_t count,
                                                std::vector<PortNum>& spare) const;

    // As set() and set_block(), for a few changes to a table that has copies: the other blocks stay shared.
    void amend(Lid lid, PortNum port);
    void amend_block(std::size_t index, const Block& block);

    // All entries by LID, for inner loops. The table first gets bytes of its own.
    std::span<PortNum> edit_entries();

    [[nodiscard]] bool shares_with(const Lft& other) const {
        return ports_.shares_with(other.ports_) && amendments_ == other.amendments_;
    }
    // The blocks in which the two differ, in order.
    [[nodiscard]] std::vector<std::size_t> differing_blocks(const Lft& other) const;
    bool operator==(const Lft& other) const { return differing_blocks(other).empty(); }

private:
    struct Amendment {
        std::uint16_t index;
        Block ports;
    };
    using Amendments = std::vector<Amendment>;  // in order

    [[nodiscard]] bool may_be_amended(std::size_t index) const { return (amended_ >> (index % 64) & 1U) != 0; }

    Shared<std::vector<PortNum>> ports_;
    std::shared_ptr<const Amendments> amendments_;  // blocks that replace those of `ports_`; mostly null
    // Cached from the two above, so that most look-ups follow neither pointer.
    const PortNum* first_ = nullptr;
    std::size_t size_ = 0;
    std::uint64_t amended_ = 0;  // a bit for each amended block's index, modulo 64
};

// One for every switch of a Topology; an absent switch's is empty.
using Lfts = Indexed<SwitchId, Lft>;

// edit_entries() of each, for an engine's inner loop.
Indexed<SwitchId, std::span<PortNum>> edit_all_entries(Lfts& tables);

}  // namespace weft
