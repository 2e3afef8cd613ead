// Reads the routes that OpenSM and the diagnostic tools dump, for `weft verify` and the engine `file`. Lines that
// belong to no table, such as prompts and warnings, are skipped.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "routing/engines/stored_tables.hpp"

namespace weft {

// The tables of 11,664 hosts take 1.6 GB as text.
inline constexpr std::size_t dump_file_limit = std::size_t{4} << 30;

// opensm-lfts.dump, opensm.fdbs, or the output of dump_fts or of ibroute run on any number of switches.
Result<StoredTables> read_tables(std::string_view text, const std::string& file);

// opensm-lid-matrix.dump.
Result<StoredHops> read_hop_matrix(std::string_view text, const std::string& file);

}  // namespace weft
