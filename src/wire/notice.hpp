// The Notice attribute, which devices send in traps and the SA in reports, and the details of each trap number.
#pragma once

#include "wire/mad.hpp"

namespace weft::wire {

enum class TrapNumber : std::uint16_t {
    gid_up = 64,
    gid_down = 65,
    group_created = 66,
    group_deleted = 67,
    link_state_changed = 128,
    link_integrity = 129,
    buffer_overrun = 130,
    flow_control_watchdog = 131,
    capabilities_changed = 144,
    system_guid_changed = 145,
    bad_m_key = 256,
    bad_p_key = 257,
    bad_q_key = 258,
    bad_p_key_at_switch = 259,
};

enum class NoticeType : std::uint8_t { fatal, urgent, security, subnet_management, informational };

struct Notice {
    bool generic = false;
    NoticeType type{};
    std::uint32_t producer = 0;  // a node type, 4 for a class manager, or a vendor's ID
    TrapNumber number{};         // in a vendor's notice, the device ID
    Lid issuer;
    bool toggle = false;
    std::uint16_t count = 0;
    std::array<std::uint8_t, 54> details{};  // one of the structs below, chosen by `number`

    static constexpr AttributeId id{0x0002};
    using Layout = Fields<Field<&Notice::generic, 0, 1>,    //
                          Field<&Notice::type, 1, 7>,       //
                          Field<&Notice::producer, 8, 24>,  //
                          Field<&Notice::number, 32, 16>,   //
                          Field<&Notice::issuer, 48, 16>,   //
                          Field<&Notice::toggle, 64, 1>,    //
                          Field<&Notice::count, 65, 15>,    //
                          Field<&Notice::details, 80, 432>>;
};

// Traps 64 to 67.
struct GidDetails {
    Gid gid;

    using Layout = Fields<Field<&GidDetails::gid, 48, 128>>;
};

// Trap 128.
struct LinkStateDetails {
    Lid lid;

    using Layout = Fields<Field<&LinkStateDetails::lid, 0, 16>>;
};

// Traps 129 to 131.
struct PortErrorDetails {
    Lid lid;
    PortNum port;

    using Layout = Fields<Field<&PortErrorDetails::lid, 16, 16>,  //
                          Field<&PortErrorDetails::port, 32, 8>>;
};

// Trap 144.
struct CapabilityDetails {
    Lid lid;
    bool other_changes = false;  // the flags below are valid
    std::uint32_t capability_mask = 0;
    bool priority_changed = false;
    bool speeds_changed = false;
    bool widths_changed = false;
    bool description_changed = false;

    using Layout = Fields<Field<&CapabilityDetails::lid, 16, 16>,              //
                          Field<&CapabilityDetails::other_changes, 47, 1>,     //
                          Field<&CapabilityDetails::capability_mask, 48, 32>,  //
                          Field<&CapabilityDetails::priority_changed, 92, 1>,  //
                          Field<&CapabilityDetails::speeds_changed, 93, 1>,    //
                          Field<&CapabilityDetails::widths_changed, 94, 1>,    //
                          Field<&CapabilityDetails::description_changed, 95, 1>>;
};

// Trap 145.
struct SystemGuidDetails {
    Lid lid;
    Guid system_guid;

    using Layout = Fields<Field<&SystemGuidDetails::lid, 16, 16>,  //
                          Field<&SystemGuidDetails::system_guid, 48, 64>>;
};

// Trap 256.
struct BadMKeyDetails {
    Lid offender;
    Method method{};
    AttributeId attribute{};
    std::uint32_t modifier = 0;
    std::uint64_t m_key = 0;

    using Layout = Fields<Field<&BadMKeyDetails::offender, 16, 16>,   //
                          Field<&BadMKeyDetails::method, 48, 8>,      //
                          Field<&BadMKeyDetails::attribute, 64, 16>,  //
                          Field<&BadMKeyDetails::modifier, 80, 32>,   //
                          Field<&BadMKeyDetails::m_key, 112, 64>>;
};

// Traps 257 and 258. Trap 259 has the same layout up to and including the two LIDs.
struct BadKeyDetails {
    Lid source;
    Lid destination;
    std::uint32_t key = 0;
    Sl sl;
    std::uint32_t source_qp = 0;
    std::uint32_t destination_qp = 0;
    Gid source_gid;
    Gid destination_gid;

    using Layout = Fields<Field<&BadKeyDetails::source, 16, 16>,           //
                          Field<&BadKeyDetails::destination, 32, 16>,      //
                          Field<&BadKeyDetails::key, 48, 32>,              //
                          Field<&BadKeyDetails::sl, 80, 4>,                //
                          Field<&BadKeyDetails::source_qp, 88, 24>,        //
                          Field<&BadKeyDetails::destination_qp, 120, 24>,  //
                          Field<&BadKeyDetails::source_gid, 144, 128>,     //
                          Field<&BadKeyDetails::destination_gid, 272, 128>>;
};

// Trap 259 has its key in another place than traps 257 and 258.
struct SwitchPkeyDetails {
    Lid source;
    Lid destination;
    Pkey pkey;
    Sl sl;

    using Layout = Fields<Field<&SwitchPkeyDetails::source, 16, 16>,       //
                          Field<&SwitchPkeyDetails::destination, 32, 16>,  //
                          Field<&SwitchPkeyDetails::pkey, 48, 16>,         //
                          Field<&SwitchPkeyDetails::sl, 64, 4>>;
};

}  // namespace weft::wire
