// The width, speed and MTU of a link.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/format.hpp"

namespace weft {

// The number of physical lanes.
enum class Width : std::uint8_t { x1 = 1, x2 = 2, x4 = 4, x8 = 8, x12 = 12 };

// From slowest to fastest.
enum class Speed : std::uint8_t { sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };

struct LinkRate {
    Width width = Width::x4;
    Speed speed = Speed::sdr;

    // The nominal rate in Mb/s, as the SA's rate codes count it: 4x QDR is 40,000.
    [[nodiscard]] std::uint32_t megabits() const;
    bool operator==(const LinkRate&) const = default;
};

std::string to_string(LinkRate rate);  // "4xHDR"
std::optional<LinkRate> parse_link_rate(std::string_view text);

// The values are the specification's MTU codes, so they compare by size.
enum class Mtu : std::uint8_t { none = 0, bytes256, bytes512, bytes1024, bytes2048, bytes4096 };

// As in a PathRecord or an MCMemberRecord.
constexpr bool is_rate_code(std::uint64_t number) { return number >= 2 && number <= 25; }

constexpr bool is_valid(Mtu mtu) { return mtu >= Mtu::bytes256 && mtu <= Mtu::bytes4096; }
constexpr unsigned bytes_of(Mtu mtu) { return is_valid(mtu) ? 128U << static_cast<unsigned>(mtu) : 0; }

}  // namespace weft

template <>
struct fmt::formatter<weft::LinkRate> : weft::TextFormatter {};
