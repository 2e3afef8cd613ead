// GUIDs for hosts that a file lists without one, as `iblinkinfo --switches-only` does.
#pragma once

#include <cstdint>

#include "base/ids.hpp"

namespace weft {

// Locally administered, so no maker has given them to a device.
inline constexpr std::uint64_t first_made_up_guid = 0xFEED'0000'0000'0000;

constexpr bool is_made_up(Guid guid) { return guid.value() >> 32U == first_made_up_guid >> 32U; }

}  // namespace weft
