// The types for points in time and durations.
#pragma once

#include <chrono>
#include <string>

namespace weft {

// Instants come from an EventLoop, never from a clock, so that the same logic runs in virtual time.
using Instant = std::chrono::steady_clock::time_point;
using Duration = std::chrono::nanoseconds;
using namespace std::chrono_literals;

// Three significant digits and a unit: "412 us", "38.2 ms", "4.70 s".
std::string readable(Duration duration);

}  // namespace weft
