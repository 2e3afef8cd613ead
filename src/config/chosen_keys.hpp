// The P_Keys of partitions whose definition gives none. OpenSM takes the lowest free key at every start, so an edit
// above a partition changes its key. Weft remembers its choices, in lines that it puts before the file's text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/partitions.hpp"

namespace weft {

// By the partition's name. Those of partitions that have gone stay, so that no newcomer inherits a key that hosts of
// another tenant may still use.
using ChosenKeys = std::map<std::string, Pkey>;

// How a partition without a name is known: by its place among such.
std::string name_for_unnamed(std::size_t ordinal);

// The two parts of PartitionPolicy::text().
struct PolicyText {
    ChosenKeys chosen;
    std::string_view file;
};
PolicyText split_policy_text(std::string_view text);
// As a partitions file, it gives the same keys under any manager.
std::string join_policy_text(const ChosenKeys& chosen, std::span<const Partition> partitions, std::string_view file);

// read_partitions(), with the choices made so far. A partition that had a key in `earlier` keeps that too.
PartitionPolicy read_partitions(Source& source, bool qos, ChosenKeys chosen, const PartitionPolicy* earlier);
// The reverse of PartitionPolicy::text(). Mistakes go to `found`.
PartitionPolicy read_policy_text(const std::string& path, std::string_view text, Diagnostics& found);

// Warns if a manager without this history would choose other keys.
std::optional<Diagnostic> find_unshared_keys(const PartitionPolicy& policy, const std::string& path);

// "Write the keys into the file: ..."
std::string advice_to_write(const ChosenKeys& keys);

struct HeldKeys {
    PortIdentity port;
    std::span<const Pkey> table;
};

// The keys that another manager chose, where they differ from the policy's: a partition is known by its key being held
// by all of its members among these ports, and by no other. Empty unless the ports hold a key that the policy never
// had.
ChosenKeys recognise_keys(const PartitionPolicy& policy, std::span<const HeldKeys> ports);
// The configuration with these keys in place of those that it chose, and others for partitions that had one of them.
Config with_chosen_keys(Config config, const ChosenKeys& keys);

}  // namespace weft
