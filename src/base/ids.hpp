// InfiniBand's addresses and keys (LID, GUID, GID, P_Key, SL, VL), each as a type that cannot be mistaken for another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/format.hpp"
#include "base/strong.hpp"

namespace weft {

// A unicast LID or a multicast LID (MLID). 0 is "none".
struct Lid : Strong<Lid, std::uint16_t> {
    using Strong::Strong;

    [[nodiscard]] constexpr bool is_unicast() const { return value() >= 1 && value() <= 0xBFFF; }
    [[nodiscard]] constexpr bool is_multicast() const { return value() >= 0xC000 && value() < 0xFFFF; }
    constexpr Lid operator+(std::integral auto offset) const { return Lid{value() + offset}; }
};
inline constexpr Lid last_unicast_lid{0xBFFF};
inline constexpr Lid first_multicast_lid{0xC000};
inline constexpr Lid permissive_lid{0xFFFF};

// 0 is "none".
struct Guid : Strong<Guid, std::uint64_t> {
    using Strong::Strong;
    constexpr explicit operator bool() const { return value() != 0; }
};

// Port 0 of a switch is the switch itself.
struct PortNum : Strong<PortNum, std::uint8_t> {
    using Strong::Strong;
};
inline constexpr PortNum management_port{0};
inline constexpr PortNum no_port{255};

// A service level, carried in each packet.
struct Sl : Strong<Sl, std::uint8_t> {
    using Strong::Strong;
};

// A virtual lane. VL15 carries only SMPs, so data whose SL maps to it is discarded.
struct Vl : Strong<Vl, std::uint8_t> {
    using Strong::Strong;
};
inline constexpr Vl discard_vl{15};

// A P_Key: the low 15 bits name the partition, and the top bit means full membership.
struct Pkey : Strong<Pkey, std::uint16_t> {
    using Strong::Strong;

    [[nodiscard]] constexpr bool is_valid() const { return limited().value() != 0; }
    [[nodiscard]] constexpr bool is_full() const { return (value() & 0x8000) != 0; }
    [[nodiscard]] constexpr Pkey full() const { return Pkey{value() | 0x8000}; }
    [[nodiscard]] constexpr Pkey limited() const { return Pkey{value() & 0x7FFF}; }

    // Two limited members of a partition cannot talk.
    [[nodiscard]] constexpr bool talks_to(Pkey other) const {
        return is_valid() && limited() == other.limited() && (is_full() || other.is_full());
    }
};
inline constexpr Pkey default_pkey{0xFFFF};

// A global identifier: a subnet prefix and a port GUID, or the two halves of a multicast address.
struct Gid {
    std::uint64_t prefix = 0;
    Guid guid;

    [[nodiscard]] constexpr bool is_multicast() const { return prefix >> 56 == 0xFF; }
    friend constexpr auto operator<=>(const Gid&, const Gid&) = default;

    template <class State>
    friend State AbslHashValue(State state, const Gid& gid) {
        return State::combine(std::move(state), gid.prefix, gid.guid);
    }
};
inline constexpr std::uint64_t default_subnet_prefix = 0xFE80'0000'0000'0000;

std::string to_string(Guid guid);       // 0x0002c90300001234
std::string to_string(Pkey pkey);       // 0x7fff
std::string to_string(const Gid& gid);  // fe80::2:c903:0:1234
std::optional<Gid> parse_gid(std::string_view text);

}  // namespace weft

template <>
struct fmt::formatter<weft::Guid> : weft::TextFormatter {};
template <>
struct fmt::formatter<weft::Pkey> : weft::TextFormatter {};
template <>
struct fmt::formatter<weft::Gid> : weft::TextFormatter {};
template <>
struct fmt::formatter<weft::Lid> : weft::NumberFormatter {};
template <>
struct fmt::formatter<weft::PortNum> : weft::NumberFormatter {};
template <>
struct fmt::formatter<weft::Sl> : weft::NumberFormatter {};
template <>
struct fmt::formatter<weft::Vl> : weft::NumberFormatter {};
