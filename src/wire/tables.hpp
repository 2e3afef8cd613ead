// The attributes that are blocks of a table.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

// The modifier is the block. Entry 0 of block 0 is the port's own GUID, and read-only.
struct GuidBlock {
    std::array<Guid, 8> guids{};

    bool operator==(const GuidBlock&) const = default;

    static constexpr AttributeId id{0x0014};
    using Layout = Fields<Field<&GuidBlock::guids, 0, 512>>;
};

struct PkeyBlock {
    std::array<Pkey, 32> keys{};

    // Only switches read the port.
    static constexpr std::uint32_t modifier(PortNum port, unsigned block) { return port.value() << 16 | block; }

    bool operator==(const PkeyBlock&) const = default;

    static constexpr AttributeId id{0x0016};
    using Layout = Fields<Field<&PkeyBlock::keys, 0, 512>>;
};

struct SlToVl {
    std::array<Vl, 16> lanes{};

    // Only switches read the ports.
    static constexpr std::uint32_t modifier(PortNum input, PortNum output) {
        return input.value() << 8 | output.value();
    }
    // Modifier bits for switches with optimised programming.
    static constexpr std::uint32_t all_outputs = 1U << 16;
    static constexpr std::uint32_t all_inputs = 1U << 17;

    bool operator==(const SlToVl&) const = default;

    static constexpr AttributeId id{0x0017};
    using Layout = Fields<Field<&SlToVl::lanes, 0, 64>>;
};

struct ArbitrationEntry {
    Vl lane;
    std::uint8_t weight = 0;

    bool operator==(const ArbitrationEntry&) const = default;

    using Layout = Fields<Field<&ArbitrationEntry::lane, 4, 4>,  //
                          Field<&ArbitrationEntry::weight, 8, 8>>;
};

struct ArbitrationBlock {
    std::array<ArbitrationEntry, 32> entries{};

    // Blocks 1 and 2 are the low-priority table, 3 and 4 the high.
    static constexpr std::uint32_t modifier(PortNum port, unsigned block) { return block << 16 | port.value(); }

    bool operator==(const ArbitrationBlock&) const = default;

    static constexpr AttributeId id{0x0018};
    using Layout = Fields<Field<&ArbitrationBlock::entries, 0, 512>>;
};

// The modifier is the block.
struct LinearBlock {
    std::array<PortNum, 64> ports{};

    bool operator==(const LinearBlock&) const = default;

    static constexpr AttributeId id{0x0019};
    using Layout = Fields<Field<&LinearBlock::ports, 0, 512>>;
};

// For 32 multicast LIDs, a mask of 16 ports each.
struct MulticastBlock {
    std::array<std::uint16_t, 32> masks{};

    // Position n holds ports 16n to 16n + 15.
    static constexpr std::uint32_t modifier(unsigned position, unsigned block) { return position << 28 | block; }

    bool operator==(const MulticastBlock&) const = default;

    static constexpr AttributeId id{0x001B};
    using Layout = Fields<Field<&MulticastBlock::masks, 0, 512>>;
};

}  // namespace weft::wire
