// The performance management class: which counters a PMA keeps, and where they lie in PortCounters and
// PortCountersExtended.
#pragma once

#include "wire/counter.hpp"
#include "wire/sa.hpp"

namespace weft::wire {

inline constexpr std::size_t performance_payload_at = 64;
inline constexpr std::size_t port_select_at = 1;  // the payload's PortSelect byte
// As PortSelect, asks for the sums over all ports of a switch. Only if sums_ports() says that its PMA can.
inline constexpr PortNum all_ports{255};
constexpr bool sums_ports(const ClassPortInfo& info) { return (info.capability_mask & 1U << 8) != 0; }

// Where a counter lies, in bits of the payload. `select` is its CounterSelect bit: a Set with that bit clears it.
struct CounterField {
    std::uint16_t offset = 0, width = 0, select = 0;

    // Counters do not wrap: they stick at this value.
    [[nodiscard]] constexpr std::uint64_t limit() const { return UINT64_MAX >> (64 - width); }
};

struct CounterAttribute {
    AttributeId id;
    std::array<CounterField, counter_count> fields;  // by Counter; width 0 where the attribute lacks it
};

// clang-format off
inline constexpr CounterAttribute port_counters{AttributeId{0x0012}, {{
    {32, 16, 31}, {48, 8, 30}, {56, 8, 29}, {64, 16, 28}, {80, 16, 27}, {96, 16, 26},
    {112, 16, 25}, {128, 8, 24}, {136, 8, 23}, {152, 4, 22}, {156, 4, 21}, {176, 16, 20},
    {192, 32, 19}, {224, 32, 18}, {256, 32, 17}, {288, 32, 16},
    {320, 32, 151}}}};

inline constexpr CounterAttribute extended_port_counters{AttributeId{0x001D}, {{
    {576, 64, 63}, {640, 64, 62}, {704, 64, 61}, {768, 64, 60}, {832, 64, 59}, {896, 64, 58},
    {960, 64, 57}, {1024, 64, 56}, {1088, 64, 55}, {1152, 64, 54}, {1216, 64, 53}, {1280, 64, 52},
    {64, 64, 31}, {128, 64, 30}, {192, 64, 29}, {256, 64, 28},
    {1344, 64, 51},
    {320, 64, 27}, {384, 64, 26}, {448, 64, 25}, {512, 64, 24}}}};
// clang-format on

// Which counters to read from PortCounters (`narrow`) and which from PortCountersExtended, as masks of bit_of().
struct CounterSources {
    std::uint32_t narrow = 0, extended = 0;

    [[nodiscard]] constexpr std::uint32_t all() const { return narrow | extended; }
    bool operator==(const CounterSources&) const = default;
};

// From the PMA's capability masks. An empty ClassPortInfo gives the counters that every PMA has.
constexpr CounterSources counter_sources(const ClassPortInfo& info) {
    const auto span_of = [](Counter first, Counter last) { return (bit_of(last) << 1) - bit_of(first); };
    const bool has_casts = (info.capability_mask & 1U << 9) != 0;
    const bool has_extended = has_casts || (info.capability_mask & 1U << 10) != 0;
    const bool has_wait = (info.capability_mask & 1U << 12) != 0;
    const bool has_wide_errors = (info.capability_mask2 & 1U << 1) != 0;

    const std::uint32_t basic =
        span_of(Counter::symbol_errors, has_wait ? Counter::transmit_wait : Counter::receive_packets);
    if (!has_extended) return {basic, 0};
    std::uint32_t extended = has_wide_errors ? basic : span_of(Counter::transmit_bytes, Counter::receive_packets);
    if (has_casts) extended |= span_of(Counter::unicast_transmit_packets, Counter::multicast_receive_packets);
    return {basic & ~extended, extended};
}

}  // namespace weft::wire
