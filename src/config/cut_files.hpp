// A full disk or a copy in progress leaves the beginning of a file, which often reads as a whole one. Only the text
// that was last applied can tell.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/partitions.hpp"

namespace weft {

// An error if the file is the beginning of the earlier one, and grants some port more than that did.
std::optional<Diagnostic> find_cut_partitions(const PartitionPolicy& earlier, const PartitionPolicy& policy,
                                              const std::string& path);

// The settings of keys and partitions on which two options files differ.
std::vector<std::string> differing_guards(std::string_view options, std::string_view other);
// Those of them that `options` may have lost by being cut short: it is the beginning of the earlier text, or it stops
// in the middle of a line and does not give them.
std::vector<std::string> guards_cut_off(std::string_view earlier, std::string_view options);

}  // namespace weft
