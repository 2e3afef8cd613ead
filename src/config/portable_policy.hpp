// The part of a Config that is the fabric's, and not one manager's: what is written to devices and what the SA grants.
// It is plain text, so that it can be stored, sent to a standby, and compared with that manager's own files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "config/config.hpp"

namespace weft {

// Each map is by the keys of opensm.conf, and leaves out what has its default.
struct PortablePolicy {
    using Texts = std::map<std::string, std::string>;

    Texts settings;
    Texts secrets;
    Texts paths, files;
    // As PartitionPolicy::text() has them. Without a partitions file, those last applied, if any.
    std::string partitions;

    bool operator==(const PortablePolicy&) const = default;
};

PortablePolicy portable_policy_of(const Config& config);

// The keys whose values or files differ. Comments, blanks and paths do not count, nor the P_Keys that Weft chose.
std::vector<std::string> differences(const PortablePolicy& one, const PortablePolicy& other);

// `own` with that policy in place of its own. Settings that only a restart can change stay as they are.
Result<Config> with_policy(const Config& own, const PortablePolicy& policy);

}  // namespace weft
