// Reads a point in time as people type it.
#pragma once

#include <absl/time/time.h>

#include <string_view>

#include "base/result.hpp"

namespace weft {

// Takes an age ("90m", "1h30m", "2 days ago"), "now", "today", "yesterday", a time of day ("03:00", the last that has
// passed; "yesterday 03:00"), or a date with or without a time and a zone, as in ISO 8601. What names no zone is in
// `zone`. The result is between the years 1970 and 2200. `parameter` is for the error.
Result<absl::Time> parse_typed_time(std::string_view parameter, std::string_view text, absl::Time now,
                                    absl::TimeZone zone);

}  // namespace weft
