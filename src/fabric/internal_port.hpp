// Where a switch keeps its aggregation node, for files that give no device IDs, such as that of `ibnetdiscover -p`.
#pragma once

#include <cstdint>

namespace weft {

// A switch with SHARP counts one port more than its 36, 40, 64 or more outer ones. No cable can reach that one.
constexpr bool may_be_internal_port(std::uint64_t port, std::uint64_t port_count) {
    return port == port_count && port > 36 && port % 2 == 1;
}

// The adapter behind it has a GUID from the switch's own block: at most so far above the switch's.
inline constexpr std::uint64_t internal_guid_reach = 0x10;

}  // namespace weft
