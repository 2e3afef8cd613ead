// The PortInfo attribute: a port's addresses, state, link parameters and capabilities.
#pragma once

#include <bit>
#include <optional>

#include "base/link.hpp"
#include "wire/mad.hpp"

namespace weft::wire {

enum class PortState : std::uint8_t { no_change, down, init, armed, active };

enum class PhysicalState : std::uint8_t { no_change, sleep, polling, disabled, training, link_up };

// Bit numbers in CapabilityMask, and from 32 up in CapabilityMask2.
enum class Capability : std::uint8_t {
    is_sm = 1,
    notices = 2,
    traps = 3,
    sl_mapping = 6,
    sm_disabled = 10,
    system_image_guid = 11,
    extended_speeds = 14,
    capability_mask2 = 15,
    capability_mask_notice = 22,
    client_reregister = 25,
    other_local_changes_notice = 26,
    multicast_pkey_trap_suppression = 29,
    mft_top = 30,
    virtual_ports = 32 + 2,
    width_2x = 32 + 4,
    hdr = 32 + 5,
    ndr = 32 + 10,
    extended_speeds2 = 32 + 11,
    xdr = 32 + 12,
};

// CapabilityMask and CapabilityMask2 together. A switch reports them on port 0, for all its ports.
struct Capabilities {
    std::uint64_t bits = 0;

    [[nodiscard]] constexpr bool has(Capability bit) const { return (bits >> static_cast<unsigned>(bit) & 1) != 0; }
};

// PortInfo's attribute modifier is the port number. Add this bit for a device that has extended speeds.
inline constexpr std::uint32_t understands_extended_speeds = 1U << 31;

struct PortInfo {
    std::uint64_t m_key = 0;
    std::uint64_t subnet_prefix = 0;
    Lid lid;
    Lid sm_lid;
    std::uint32_t capability_mask = 0;
    std::uint16_t diagnostic_code = 0;
    std::uint16_t m_key_lease_seconds = 0;
    PortNum local_port;
    std::uint8_t widths_enabled = 0;
    std::uint8_t widths_supported = 0;
    std::uint8_t width_active = 0;
    std::uint8_t speeds_supported = 0;
    PortState state{};
    PhysicalState physical_state{};
    std::uint8_t link_down_default_state = 0;
    std::uint8_t m_key_protection = 0;
    std::uint8_t lmc = 0;
    std::uint8_t speed_active = 0;
    std::uint8_t speeds_enabled = 0;
    Mtu neighbour_mtu{};
    Sl sm_sl;
    std::uint8_t vl_capacity = 0;  // VLCap, as a code: see decode_vl_count()
    std::uint8_t init_type = 0;
    std::uint8_t vl_high_limit = 0;
    std::uint8_t vl_arbitration_high_capacity = 0;
    std::uint8_t vl_arbitration_low_capacity = 0;
    std::uint8_t init_type_reply = 0;
    Mtu mtu_capacity{};
    std::uint8_t vl_stall_count = 0;
    std::uint8_t head_of_queue_life = 0;
    std::uint8_t operational_vls = 0;  // a code, as vl_capacity
    bool enforce_inbound = false;
    bool enforce_outbound = false;
    bool filter_raw_inbound = false;
    bool filter_raw_outbound = false;
    std::uint16_t m_key_violations = 0;
    std::uint16_t p_key_violations = 0;
    std::uint16_t q_key_violations = 0;
    std::uint8_t guid_capacity = 0;
    bool client_reregister = false;
    std::uint8_t multicast_pkey_trap_suppression = 0;
    std::uint8_t subnet_timeout = 0;
    std::uint8_t response_time = 0;
    std::uint8_t physical_error_threshold = 0;
    std::uint8_t overrun_threshold = 0;
    std::uint16_t max_credit_hint = 0;
    std::uint8_t extended_speed2_active = 0;
    std::uint8_t extended_speeds2_supported = 0;
    std::uint8_t extended_speeds2_enabled = 0;
    std::uint32_t round_trip_latency = 0;
    std::uint16_t capability_mask2 = 0;
    std::uint8_t extended_speed_active = 0;
    std::uint8_t extended_speeds_supported = 0;
    std::uint8_t extended_speeds_enabled = 0;

    [[nodiscard]] bool link_is_up() const { return state >= PortState::init && state <= PortState::active; }
    [[nodiscard]] Capabilities capabilities() const;
    // None if the device reports undefined codes. FDR10 reads as QDR, which has the same nominal rate.
    [[nodiscard]] std::optional<LinkRate> active_rate(Capabilities device) const;
    // A copy to start a Set from: the states and the enabled widths and speeds are set to "no change".
    [[nodiscard]] PortInfo unchanged() const;

    static constexpr AttributeId id{0x0015};
    using Layout = Fields<Field<&PortInfo::m_key, 0, 64>,                             //
                          Field<&PortInfo::subnet_prefix, 64, 64>,                    //
                          Field<&PortInfo::lid, 128, 16>,                             //
                          Field<&PortInfo::sm_lid, 144, 16>,                          //
                          Field<&PortInfo::capability_mask, 160, 32>,                 //
                          Field<&PortInfo::diagnostic_code, 192, 16>,                 //
                          Field<&PortInfo::m_key_lease_seconds, 208, 16>,             //
                          Field<&PortInfo::local_port, 224, 8>,                       //
                          Field<&PortInfo::widths_enabled, 232, 8>,                   //
                          Field<&PortInfo::widths_supported, 240, 8>,                 //
                          Field<&PortInfo::width_active, 248, 8>,                     //
                          Field<&PortInfo::speeds_supported, 256, 4>,                 //
                          Field<&PortInfo::state, 260, 4>,                            //
                          Field<&PortInfo::physical_state, 264, 4>,                   //
                          Field<&PortInfo::link_down_default_state, 268, 4>,          //
                          Field<&PortInfo::m_key_protection, 272, 2>,                 //
                          Field<&PortInfo::lmc, 277, 3>,                              //
                          Field<&PortInfo::speed_active, 280, 4>,                     //
                          Field<&PortInfo::speeds_enabled, 284, 4>,                   //
                          Field<&PortInfo::neighbour_mtu, 288, 4>,                    //
                          Field<&PortInfo::sm_sl, 292, 4>,                            //
                          Field<&PortInfo::vl_capacity, 296, 4>,                      //
                          Field<&PortInfo::init_type, 300, 4>,                        //
                          Field<&PortInfo::vl_high_limit, 304, 8>,                    //
                          Field<&PortInfo::vl_arbitration_high_capacity, 312, 8>,     //
                          Field<&PortInfo::vl_arbitration_low_capacity, 320, 8>,      //
                          Field<&PortInfo::init_type_reply, 328, 4>,                  //
                          Field<&PortInfo::mtu_capacity, 332, 4>,                     //
                          Field<&PortInfo::vl_stall_count, 336, 3>,                   //
                          Field<&PortInfo::head_of_queue_life, 339, 5>,               //
                          Field<&PortInfo::operational_vls, 344, 4>,                  //
                          Field<&PortInfo::enforce_inbound, 348, 1>,                  //
                          Field<&PortInfo::enforce_outbound, 349, 1>,                 //
                          Field<&PortInfo::filter_raw_inbound, 350, 1>,               //
                          Field<&PortInfo::filter_raw_outbound, 351, 1>,              //
                          Field<&PortInfo::m_key_violations, 352, 16>,                //
                          Field<&PortInfo::p_key_violations, 368, 16>,                //
                          Field<&PortInfo::q_key_violations, 384, 16>,                //
                          Field<&PortInfo::guid_capacity, 400, 8>,                    //
                          Field<&PortInfo::client_reregister, 408, 1>,                //
                          Field<&PortInfo::multicast_pkey_trap_suppression, 409, 2>,  //
                          Field<&PortInfo::subnet_timeout, 411, 5>,                   //
                          Field<&PortInfo::response_time, 419, 5>,                    //
                          Field<&PortInfo::physical_error_threshold, 424, 4>,         //
                          Field<&PortInfo::overrun_threshold, 428, 4>,                //
                          Field<&PortInfo::max_credit_hint, 432, 16>,                 //
                          Field<&PortInfo::extended_speed2_active, 449, 2>,           //
                          Field<&PortInfo::extended_speeds2_supported, 451, 2>,       //
                          Field<&PortInfo::extended_speeds2_enabled, 453, 3>,         //
                          Field<&PortInfo::round_trip_latency, 456, 24>,              //
                          Field<&PortInfo::capability_mask2, 480, 16>,                //
                          Field<&PortInfo::extended_speed_active, 496, 4>,            //
                          Field<&PortInfo::extended_speeds_supported, 500, 4>,        //
                          Field<&PortInfo::extended_speeds_enabled, 507, 5>>;
};

// VLCap and OperationalVLs are codes: 1 to 5 mean 1, 2, 4, 8 and 15 data VLs. An undefined code counts as one VL.
constexpr unsigned decode_vl_count(std::uint8_t code) {
    return code >= 1 && code <= 5 ? std::min(15U, 1U << (code - 1)) : 1;
}
// The largest code that means no more than this many VLs.
constexpr std::uint8_t encode_vl_count(unsigned vls) { return vls >= 15 ? 5 : std::bit_width(std::max(vls, 1U)); }

}  // namespace weft::wire
