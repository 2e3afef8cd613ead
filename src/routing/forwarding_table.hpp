#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/shared.hpp"
#include "fabric/topology.hpp"

namespace weft {

// One switch's unicast table: a byte per LID, in whole blocks. Copies share their bytes until one is edited.
class ForwardingTable {
public:
    static constexpr std::size_t block_size = 64;
    using Block = std::array<PortNum, block_size>;

    static constexpr std::size_t block_of(Lid lid) { return lid.value() / block_size; }

    ForwardingTable() = default;
    // With room up to `top`, and no routes.
    explicit ForwardingTable(Lid top) { reserve(top); }

    // `no_port` if there is no route, also beyond the end.
    PortNum operator[](Lid lid) const { return lid.value() < ports_->size() ? (*ports_)[lid.value()] : no_port; }
    // Grows the table if it must.
    void set(Lid lid, PortNum port);
    void reserve(Lid top);

    [[nodiscard]] std::size_t block_count() const { return ports_->size() / block_size; }
    // All `no_port` beyond the end.
    [[nodiscard]] Block block(std::size_t index) const;
    void set_block(std::size_t index, const Block& block);

    // By LID, for inner loops.
    [[nodiscard]] std::span<const PortNum> entries() const { return *ports_; }
    std::span<PortNum> edit_entries() { return ports_.edit(); }

    [[nodiscard]] bool shares_with(const ForwardingTable& other) const { return ports_.shares_with(other.ports_); }
    // The blocks in which the two differ, in order.
    [[nodiscard]] std::vector<std::size_t> differing_blocks(const ForwardingTable& other) const;
    bool operator==(const ForwardingTable& other) const { return differing_blocks(other).empty(); }

private:
    Shared<std::vector<PortNum>> ports_;
};

// One for every switch of a Topology; an absent switch's is empty.
using ForwardingTables = Indexed<SwitchId, ForwardingTable>;

}  // namespace weft
