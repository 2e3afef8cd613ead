// Recognises a SHARP aggregation node by its position, for files that give no device IDs, such as that of
// `ibnetdiscover -p`.
#pragma once

#include <cstdint>

namespace weft {

// A switch with SHARP reports one port more than its 36, 40, 64 or more external ones. That last port leads to its
// aggregation node.
constexpr bool may_be_internal_port(std::uint64_t port, std::uint64_t port_count) {
    return port == port_count && port > 36 && port % 2 == 1;
}

// The aggregation node's GUID is at most this far above the switch's.
inline constexpr std::uint64_t internal_guid_reach = 0x10;

}  // namespace weft
