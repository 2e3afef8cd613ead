// The SMP attributes through which a device's tables are read and written, one block at a time: GUIDInfo, P_Key table,
// SL2VL, VL arbitration, LFT and MFT.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

// GUIDInfo. The modifier is the block number. Entry 0 of block 0 is the port's own GUID, and is read-only.
struct GuidBlock {
    std::array<Guid, 8> guids{};

    static constexpr AttributeId id{0x0014};
    using Layout = Fields<Field<&GuidBlock::guids, 0, 512>>;
};

struct PkeyBlock {
    std::array<Pkey, 32> keys{};

    // Only a switch looks at the port: an adapter uses the one by which the SMP came in.
    static constexpr std::uint32_t modifier(PortNum port, unsigned block) { return port.value() << 16 | block; }

    static constexpr AttributeId id{0x0016};
    using Layout = Fields<Field<&PkeyBlock::keys, 0, 512>>;
};

// The VL for each SL. A switch has one such table for each pair of input and output port.
struct Sl2VlTable {
    std::array<Vl, 16> vls{};

    // Only a switch looks at the ports: an adapter uses the one by which the SMP came in.
    static constexpr std::uint32_t modifier(PortNum input, PortNum output) {
        return input.value() << 8 | output.value();
    }
    // Modifier bits that write many tables at once, on a switch that has optimised SL2VL programming.
    static constexpr std::uint32_t all_outputs = 1U << 16;
    static constexpr std::uint32_t all_inputs = 1U << 17;

    static constexpr AttributeId id{0x0017};
    using Layout = Fields<Field<&Sl2VlTable::vls, 0, 64>>;
};

struct VlArbitrationEntry {
    Vl vl;
    std::uint8_t weight = 0;

    using Layout = Fields<Field<&VlArbitrationEntry::vl, 4, 4>,  //
                          Field<&VlArbitrationEntry::weight, 8, 8>>;
};

struct VlArbitrationBlock {
    std::array<VlArbitrationEntry, 32> entries{};

    // Blocks 1 and 2 are the low-priority table, 3 and 4 the high.
    static constexpr std::uint32_t modifier(PortNum port, unsigned block) { return block << 16 | port.value(); }

    static constexpr AttributeId id{0x0018};
    using Layout = Fields<Field<&VlArbitrationBlock::entries, 0, 512>>;
};

// 64 entries of the LFT: the exit port for each LID. The modifier is the block number.
struct LftBlock {
    std::array<PortNum, 64> ports{};

    static constexpr AttributeId id{0x0019};
    using Layout = Fields<Field<&LftBlock::ports, 0, 512>>;
};

// 32 entries of the MFT: for each MLID, a mask of 16 of the switch's ports.
struct MftBlock {
    std::array<std::uint16_t, 32> masks{};

    // Position n holds ports 16n to 16n + 15.
    static constexpr std::uint32_t modifier(unsigned position, unsigned block) { return position << 28 | block; }

    static constexpr AttributeId id{0x001B};
    using Layout = Fields<Field<&MftBlock::masks, 0, 512>>;
};

}  // namespace weft::wire
