// Keeps the P_Keys of partitions whose definition gives none. OpenSM takes the lowest free key at every start, so an
// edit above a partition changes its key and breaks its traffic. Weft instead records the keys that it chose, in lines
// that it puts before its stored copy of the file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/partitions/policy.hpp"

namespace weft {

// By partition name. The keys of removed partitions stay listed, so that no new partition gets a key that another
// tenant's hosts may still hold.
using ChosenKeys = std::map<std::string, Pkey>;

// The name under which the nth unnamed partition of a file is recorded.
std::string name_for_unnamed(std::size_t ordinal);

// The two parts of PartitionPolicy::text(): the chosen keys, and the operator's file.
struct PolicyText {
    ChosenKeys chosen;
    std::string_view file;
};
PolicyText split_policy_text(std::string_view text);
// The reverse of split_policy_text(). The result is itself a partitions file, which gives the same keys under any
// manager.
std::string join_policy_text(const ChosenKeys& chosen, std::span<const Partition> partitions, std::string_view file);

// Reads a partitions file, given the keys chosen so far. A partition that had a key in `earlier` keeps that too.
PartitionPolicy read_partitions(Source& source, bool qos, ChosenKeys chosen, const PartitionPolicy* earlier,
                                const Tenants* tenants = nullptr);
// The reverse of PartitionPolicy::text(). Mistakes go to `found`.
PartitionPolicy read_policy_text(const std::string& path, std::string_view text, Diagnostics& found);

// A warning if a manager that reads only the file, such as OpenSM, would now choose other keys than these.
std::optional<Diagnostic> find_unshared_keys(const PartitionPolicy& policy, const std::string& path);

// The remedy for such a warning: "Write the keys into the file: a=0x0001, b=0x0002."
std::string advice_to_write(const ChosenKeys& keys);

// A port's P_Key table, as read from the fabric.
struct HeldKeys {
    PortIdentity port;
    std::span<const Pkey> table;
};

// For a takeover: finds the keys that the previous manager chose, where they differ from this policy's. A key is taken
// to be a partition's if exactly that partition's members hold it. Empty unless some port holds a key that this policy
// never had.
ChosenKeys recognise_keys(const PartitionPolicy& policy, std::span<const HeldKeys> ports);
// The configuration with these keys in place of those that it chose. A partition whose chosen key is displaced, or is
// a tenant's, gets a new one.
Config with_chosen_keys(Config config, const ChosenKeys& keys, const Tenants& tenants);

}  // namespace weft
