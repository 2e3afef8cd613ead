// A switch's multicast forwarding table (MFT): for each MLID, the set of ports to which a packet is copied.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/shared.hpp"
#include "fabric/topology.hpp"

namespace weft {

// It stores only the blocks that name a port, so its size follows the groups in use and not the switch's capacity.
class Mft {
public:
    static constexpr unsigned lids_per_block = 32;
    static constexpr unsigned ports_per_mask = 16;
    using Masks = std::array<std::uint16_t, lids_per_block>;

    // Which part of the table one SMP writes: for the 32 MLIDs of `block`, the 16 ports from 16 * `position` on.
    struct Address {
        std::uint16_t block = 0;
        std::uint8_t position = 0;

        friend auto operator<=>(const Address&, const Address&) = default;
    };
    struct Block {
        Address address;
        Masks masks{};

        bool operator==(const Block&) const = default;
    };

    static constexpr unsigned offset_of(Lid group) { return group.value() - first_multicast_lid.value(); }
    // How many masks it takes to cover a switch's ports, port 0 included.
    static unsigned positions_of(const Node& node) { return (node.ports.size() + ports_per_mask - 1) / ports_per_mask; }

    // In ascending order.
    [[nodiscard]] std::vector<PortNum> ports(Lid group) const;
    void set(Lid group, PortNum port, bool included);

    // All zero for a block that names no port.
    [[nodiscard]] Masks block(Address address) const;
    void set_block(Address address, const Masks& masks);
    // In order of address.
    [[nodiscard]] std::span<const Block> blocks() const { return blocks_; }
    // The highest MLID that has a port. If none has, the LID just below the first MLID.
    [[nodiscard]] Lid top() const;

    bool operator==(const Mft&) const = default;

private:
    std::vector<Block> blocks_;
};

// The tables of all switches. Copies share the tables that neither has edited.
class Mfts {
public:
    // Empty for a switch that has never had one.
    const Mft& operator[](SwitchId id) const { return tables_.has(id) ? *tables_[id] : *empty_; }
    Mft& edit(SwitchId id);

    // A quick test: true only if the switch's table is the same in both. False proves nothing.
    [[nodiscard]] bool shares_with(const Mfts& other, SwitchId id) const { return &(*this)[id] == &other[id]; }
    // The memory that they take.
    [[nodiscard]] std::size_t bytes() const;

private:
    Shared<Mft> empty_;
    Indexed<SwitchId, Shared<Mft>> tables_;
};

}  // namespace weft
