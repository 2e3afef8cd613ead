// How the history holds a sweep. Nothing outside perf/ includes this, but for its fuzz target.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perf/history.hpp"

namespace weft::perf {

// A node is in the chunk of this number, modulo the sweep's number of chunks. So a sweep is few rows to write, and one
// port's past is one row a sweep to read.
std::uint64_t stable_hash(Guid node);
std::vector<std::string> chunks_of(const Report& report);
// The chunk may be any bytes.
std::optional<Sample> sample_in(std::string_view chunk, Guid node, PortNum port, WallTime time);

}  // namespace weft::perf
