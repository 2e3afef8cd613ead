// The congestion control class of annex A10: how switches mark packets, and how adapters slow down in answer.
#pragma once

#include <array>
#include <string_view>

#include "wire/mad.hpp"

namespace weft::wire {

inline constexpr std::uint8_t congestion_class_version = 2;
inline constexpr std::size_t congestion_payload_at = 64;

struct CongestionHeader {
    MadHeader common;
    std::uint64_t key = 0;  // the CC_Key

    using Layout = Fields<Field<&CongestionHeader::common, 0, 192>,  //
                          Field<&CongestionHeader::key, 192, 64>>;
};

struct CongestionInfo {
    static constexpr AttributeId id{0x0011};
    static constexpr std::string_view name = "CongestionInfo";

    std::uint16_t capabilities = 0;
    std::uint8_t table_blocks = 0;  // ControlTableCap

    using Layout = Fields<Field<&CongestionInfo::capabilities, 0, 16>,  //
                          Field<&CongestionInfo::table_blocks, 16, 8>>;
};

struct CongestionKeyInfo {
    static constexpr AttributeId id{0x0012};

    std::uint64_t key = 0;
    bool protects_gets = false;  // a Set always needs the key
    std::uint16_t lease_seconds = 0;
    std::uint16_t violations = 0;

    using Layout = Fields<Field<&CongestionKeyInfo::key, 0, 64>,             //
                          Field<&CongestionKeyInfo::protects_gets, 64, 1>,   //
                          Field<&CongestionKeyInfo::lease_seconds, 80, 16>,  //
                          Field<&CongestionKeyInfo::violations, 96, 16>>;
};

// A delay, as the congestion control table (CCT) codes it.
struct CctEntry {
    std::uint8_t shift = 0;
    std::uint16_t multiplier = 0;

    using Layout = Fields<Field<&CctEntry::shift, 0, 2>,  //
                          Field<&CctEntry::multiplier, 2, 14>>;
};

struct SwitchCongestionSetting {
    static constexpr AttributeId id{0x0014};
    static constexpr std::string_view name = "SwitchCongestionSetting";
    using PortMask = std::array<std::uint8_t, 32>;  // one big-endian number, whose bit n stands for port n

    // The bits of `control_map`. A Set changes only the fields that they select.
    static constexpr std::uint32_t selects_victim_mask = 1, selects_credit_mask = 2, selects_threshold = 4,
                                   selects_starvation = 8, selects_marking_rate = 16, selects_all = 31;

    std::uint32_t control_map = 0;
    PortMask victim_mask{}, credit_mask{};
    std::uint8_t threshold = 0;
    std::uint8_t packet_size = 0;  // selected with `threshold`
    std::uint8_t starvation_threshold = 0;
    CctEntry starvation_return_delay;
    std::uint16_t marking_rate = 0;

    using Layout = Fields<Field<&SwitchCongestionSetting::control_map, 0, 32>,                //
                          Field<&SwitchCongestionSetting::victim_mask, 32, 256>,              //
                          Field<&SwitchCongestionSetting::credit_mask, 288, 256>,             //
                          Field<&SwitchCongestionSetting::threshold, 544, 4>,                 //
                          Field<&SwitchCongestionSetting::packet_size, 552, 8>,               //
                          Field<&SwitchCongestionSetting::starvation_threshold, 560, 4>,      //
                          Field<&SwitchCongestionSetting::starvation_return_delay, 576, 16>,  //
                          Field<&SwitchCongestionSetting::marking_rate, 592, 16>>;
};

// How an adapter moves its index into the CCT (the CCTI), on one SL.
struct CaCongestionEntry {
    std::uint16_t ccti_timer = 0;
    std::uint8_t ccti_increase = 0;
    std::uint8_t trigger_threshold = 0;
    std::uint8_t ccti_min = 0;

    using Layout = Fields<Field<&CaCongestionEntry::ccti_timer, 0, 16>,         //
                          Field<&CaCongestionEntry::ccti_increase, 16, 8>,      //
                          Field<&CaCongestionEntry::trigger_threshold, 24, 8>,  //
                          Field<&CaCongestionEntry::ccti_min, 32, 8>>;
};

struct CaCongestionSetting {
    static constexpr AttributeId id{0x0016};
    static constexpr std::string_view name = "CACongestionSetting";

    std::uint16_t port_control = 0;  // 0 slows single queue pairs, and 1 a whole SL
    std::uint16_t control_map = 0;   // a Set changes only the entries of these SLs
    std::array<CaCongestionEntry, 16> entries;

    using Layout = Fields<Field<&CaCongestionSetting::port_control, 0, 16>,  //
                          Field<&CaCongestionSetting::control_map, 16, 16>,  //
                          Field<&CaCongestionSetting::entries, 32, 1024>>;
};

// The modifier is the block's number.
struct CctBlock {
    static constexpr AttributeId id{0x0017};
    static constexpr std::string_view name = "CongestionControlTable";
    static constexpr std::size_t size = 64;

    std::uint16_t ccti_limit = 0;  // the last index of the whole table
    std::array<CctEntry, size> entries;

    using Layout = Fields<Field<&CctBlock::ccti_limit, 0, 16>,  //
                          Field<&CctBlock::entries, 32, 1024>>;
};

// What a device holds after a Set of `asked`.
constexpr SwitchCongestionSetting after_set(SwitchCongestionSetting held, const SwitchCongestionSetting& asked) {
    using Setting = SwitchCongestionSetting;
    const auto take = [&](std::uint32_t bit, auto... fields) {
        if ((asked.control_map & bit) != 0) ((held.*fields = asked.*fields), ...);
    };
    take(Setting::selects_victim_mask, &Setting::victim_mask);
    take(Setting::selects_credit_mask, &Setting::credit_mask);
    take(Setting::selects_threshold, &Setting::threshold, &Setting::packet_size);
    take(Setting::selects_starvation, &Setting::starvation_threshold, &Setting::starvation_return_delay);
    take(Setting::selects_marking_rate, &Setting::marking_rate);
    held.control_map = asked.control_map;
    return held;
}

// A switch need not keep the bits of ports that it does not have.
constexpr SwitchCongestionSetting with_ports_below(std::size_t end, SwitchCongestionSetting setting) {
    for (auto* mask : {&setting.victim_mask, &setting.credit_mask})
        for (std::size_t port = end; port < 8 * mask->size(); ++port)
            (*mask)[mask->size() - 1 - (port / 8)] &= static_cast<std::uint8_t>(~(1U << (port % 8)));
    return setting;
}

constexpr CaCongestionSetting after_set(CaCongestionSetting held, const CaCongestionSetting& asked) {
    for (std::size_t sl = 0; sl < held.entries.size(); ++sl)
        if ((asked.control_map >> sl & 1) != 0) held.entries[sl] = asked.entries[sl];
    held.port_control = asked.port_control;
    held.control_map = asked.control_map;
    return held;
}

}  // namespace weft::wire
