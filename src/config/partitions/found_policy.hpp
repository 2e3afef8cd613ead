// A manager with no partitions file stores the partitions that it finds on the fabric as if they were one.
#pragma once

#include <string_view>

namespace weft {

// The first line of such a text, which tells it from a copy of an operator's file.
inline constexpr std::string_view found_policy_heading =
    "# Found on the fabric by a manager that had no partitions file.\n";

}  // namespace weft
