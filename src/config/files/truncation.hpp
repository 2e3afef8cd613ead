// Detects a truncated options or partitions file. A full disk or a copy in progress leaves only the beginning of a
// file, which often parses but has lost a key or a restriction. Only a comparison with the text last applied shows
// that.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/partitions/policy.hpp"

namespace weft {

// An error if the file is the beginning of the earlier one, and grants some port more than that did.
std::optional<Diagnostic> find_cut_partitions(const PartitionPolicy& earlier, const PartitionPolicy& policy,
                                              const std::string& path);

// The same if the file is another than the earlier one, whose path may be empty for "not known".
std::optional<Diagnostic> find_other_partitions(const PartitionPolicy& earlier, const PartitionPolicy& policy,
                                                const std::string& earlier_path, const std::string& path);

// The security settings (secret keys, the partitions file, allowed managers) on which two options files differ.
std::vector<std::string> differing_security_settings(std::string_view options, std::string_view other);
// The security settings that `options` may have lost by truncation. It is suspect if it is a prefix of the earlier
// text, or if it ends in the middle of a line and no longer sets them.
std::vector<std::string> security_settings_cut_off(std::string_view earlier, std::string_view options);

}  // namespace weft
