// The vendor-range SMP attributes and traps by which an SR-IOV adapter shows its virtual ports. They follow NVIDIA's
// published headers, and have not been tried on hardware: docs/virtual-ports.md says which parts are guesses.
#pragma once

#include "wire/node.hpp"
#include "wire/notice.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft::wire {

// A virtual function that must use a GRH sends its SA queries to this GUID, under the subnet's prefix.
inline constexpr Guid well_known_sa_guid{0x0200'0000'0000'0002};

// Which half of the attribute modifier holds a virtual port's index. The other half holds the block of a table.
// No open source says which it is, so the manager finds out from each device.
enum class IndexPlace : std::uint8_t { high_half, low_half };

constexpr std::uint32_t virtual_port_modifier(IndexPlace place, std::uint16_t index, std::uint16_t block = 0) {
    return place == IndexPlace::high_half ? std::uint32_t{index} << 16 | block : std::uint32_t{block} << 16 | index;
}

// Mellanox's GeneralInfo. With this modifier it is the vendor's capability mask.
struct VendorCapabilities {
    std::array<std::uint32_t, 4> words{};

    static constexpr std::uint32_t modifier = 4;
    static constexpr std::uint32_t virtual_ports = 1U << 15;  // in the first word

    static constexpr AttributeId id{0xFF17};
    using Layout = Fields<Field<&VendorCapabilities::words, 0, 128>>;
};

// It belongs to the physical port by which the SMP comes in. The modifier is 0.
struct VirtualizationInfo {
    std::uint16_t capacity = 0;
    std::uint16_t highest_index = 0;
    bool enabled = false;
    bool reregister_all = false;
    bool state_changed = false;  // writing 1 clears it
    std::uint8_t revision = 0;
    std::uint8_t capabilities = 0;

    static constexpr AttributeId id{0xFFB0};
    using Layout = Fields<Field<&VirtualizationInfo::capacity, 0, 16>,        //
                          Field<&VirtualizationInfo::highest_index, 16, 16>,  //
                          Field<&VirtualizationInfo::enabled, 32, 1>,         //
                          Field<&VirtualizationInfo::reregister_all, 33, 1>,  //
                          Field<&VirtualizationInfo::state_changed, 34, 1>,   //
                          Field<&VirtualizationInfo::revision, 48, 8>,        //
                          Field<&VirtualizationInfo::capabilities, 56, 8>>;
};

// Index 0 is the physical port itself.
struct VPortInfo {
    PortState state{};  // never Armed
    bool client_reregister = false;
    bool needs_lid = false;
    std::uint8_t guid_capacity = 0;
    std::uint16_t capabilities = 0;
    std::uint16_t p_key_violations = 0;
    std::uint16_t q_key_violations = 0;
    Lid lid;                   // its own
    std::uint16_t lid_of = 0;  // without one: the index of the port whose LID it uses
    Guid guid;
    std::uint64_t profile = 0;

    static constexpr AttributeId id{0xFFB1};
    using Layout = Fields<Field<&VPortInfo::state, 0, 4>,               //
                          Field<&VPortInfo::client_reregister, 4, 1>,   //
                          Field<&VPortInfo::needs_lid, 5, 1>,           //
                          Field<&VPortInfo::guid_capacity, 8, 8>,       //
                          Field<&VPortInfo::capabilities, 16, 16>,      //
                          Field<&VPortInfo::p_key_violations, 32, 16>,  //
                          Field<&VPortInfo::q_key_violations, 48, 16>,  //
                          Field<&VPortInfo::lid, 64, 16>,               //
                          Field<&VPortInfo::lid_of, 80, 16>,            //
                          Field<&VPortInfo::guid, 96, 64>,              //
                          Field<&VPortInfo::profile, 160, 64>>;
};

struct VNodeInfo {
    std::uint16_t partition_capacity = 0;
    PortNum local_port;
    std::uint8_t port_count = 0;
    Guid node_guid;

    static constexpr AttributeId id{0xFFB2};
    using Layout = Fields<Field<&VNodeInfo::partition_capacity, 0, 16>,  //
                          Field<&VNodeInfo::local_port, 16, 8>,          //
                          Field<&VNodeInfo::port_count, 24, 8>,          //
                          Field<&VNodeInfo::node_guid, 32, 64>>;
};

// The states of 128 virtual ports. The modifier is the block number.
struct VPortStateBlock {
    std::array<PortState, 128> states{};

    static constexpr AttributeId id{0xFFB3};
    using Layout = Fields<Field<&VPortStateBlock::states, 0, 512>>;
};

struct VNodeDescription {
    NodeDescription description;

    static constexpr AttributeId id{0xFFB4};
    using Layout = Fields<Field<&VNodeDescription::description, 0, 512>>;
};

struct VPortPkeyBlock {
    PkeyBlock block;

    static constexpr AttributeId id{0xFFB6};
    using Layout = Fields<Field<&VPortPkeyBlock::block, 0, 512>>;
};

enum class VPortTrap : std::uint16_t { local_change = 1144, state_changed = 1146, bad_p_key = 1257, bad_q_key = 1258 };

// The details of those traps. A vendor's notice has its number here, since the header holds a device ID.
struct VPortTrapDetails {
    Lid lid;                           // of the physical port, in 1144 and 1146
    bool other_changes = false;        // 1144
    bool description_changed = false;  // 1144
    std::uint16_t changed_index = 0;   // 1144
    std::uint16_t violated_index = 0;  // 1257 and 1258
    VPortTrap number{};

    using Layout = Fields<Field<&VPortTrapDetails::lid, 16, 16>,                 //
                          Field<&VPortTrapDetails::other_changes, 47, 1>,        //
                          Field<&VPortTrapDetails::description_changed, 79, 1>,  //
                          Field<&VPortTrapDetails::changed_index, 96, 16>,       //
                          Field<&VPortTrapDetails::violated_index, 400, 16>,     //
                          Field<&VPortTrapDetails::number, 416, 16>>;
};

// Which of those traps a notice is, if any. The number is accepted in either place.
inline std::optional<VPortTrap> virtual_port_trap_of(const Notice& notice) {
    using enum VPortTrap;
    const auto in_header = static_cast<VPortTrap>(notice.number);
    const VPortTrap in_details = notice.generic ? in_header : decode<VPortTrapDetails>(notice.details).number;
    for (const VPortTrap number : {in_details, in_header})
        if (number == local_change || number == state_changed || number == bad_p_key || number == bad_q_key)
            return number;
    return std::nullopt;
}

}  // namespace weft::wire
