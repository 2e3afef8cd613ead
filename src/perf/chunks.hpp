// How counters.db holds a sweep: as chunks of about 1,024 ports each. So a sweep is few rows to write, and one port's
// history is one row of each sweep to read. All of this is part of that file's format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perf/history.hpp"

namespace weft::perf {

// A node is in the chunk with this number, modulo the sweep's number of chunks.
std::uint64_t stable_hash(Guid node);
std::vector<std::string> chunks_of(const Report& report);
// None if the port is not in the chunk. A damaged chunk gives wrong numbers at worst.
std::optional<Sample> sample_in(std::string_view chunk, Guid node, PortNum port, WallTime time);
// Adds the chunk's samples to those of its ports that are in the period.
void add_samples(std::string_view chunk, Period& period);

}  // namespace weft::perf
