// guid2lid, OpenSM's file of LIDs: on each line, a port GUID and its first and last LID.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"
#include "store/storage.hpp"

namespace weft {

inline constexpr std::size_t guid2lid_size_limit = std::size_t{64} << 20;

struct Guid2Lid {
    std::vector<LidEntry> entries;  // no two share a GUID or a LID
    Diagnostics warnings;           // for the first lines that were passed over
};

// A bad line is passed over and does not stop the start, since the port can be given a LID again.
Guid2Lid parse_guid2lid(std::string_view text, const std::string& file);

std::string format_guid2lid(std::span<const LidEntry> entries);

}  // namespace weft
