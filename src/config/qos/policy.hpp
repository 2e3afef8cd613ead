// The contents of qos-policy.conf: the rules by which the SA gives a path its SL and its limits on MTU, rate and
// lifetime.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/partitions/policy.hpp"

namespace weft {

// A set of numbers, held as ranges.
class Ranges {
public:
    using Range = std::pair<std::uint64_t, std::uint64_t>;  // first and last

    void add(Range range) { ranges_.push_back(range); }
    // Sorts and merges the ranges. Call it after the last add() and before contains().
    void settle();

    [[nodiscard]] bool empty() const { return ranges_.empty(); }
    [[nodiscard]] bool contains(std::uint64_t number) const;
    [[nodiscard]] std::span<const Range> ranges() const { return ranges_; }

private:
    std::vector<Range> ranges_;
};

// One end of a path.
struct PathEnd {
    PortIdentity identity;
    std::string_view description;
    PortNum port;
    std::span<const Pkey> pkeys;
};

struct PortGroup {
    Ranges guids;
    Ranges partitions;                                             // P_Keys without the membership bit
    absl::flat_hash_map<std::string, std::vector<PortNum>> ports;  // by node description
    unsigned kinds = 0;                                            // a bit for each Member::Kind

    [[nodiscard]] bool contains(const PathEnd& end) const;
};

// A qos-level of the file: an SL, with limits for the paths that get it.
struct QosLevel {
    std::string name;
    Sl sl;
    Mtu mtu_limit = Mtu::bytes4096;
    std::optional<std::uint8_t> rate_code;
    std::optional<std::uint8_t> packet_life;
    std::vector<Pkey> pkeys;  // allowed P_Keys, without the membership bit; empty for any
};

// A query matches if it has every criterion that is not empty.
struct QosRule {
    std::vector<std::size_t> sources, destinations;  // indices into QosPolicy::groups

    Ranges service_ids, classes, pkeys;
    std::size_t level = 0;  // an index into QosPolicy::levels
    std::size_t line = 0;
};

struct PathQuery {
    PathEnd source;
    PathEnd destination;
    std::optional<std::uint64_t> service_id;
    std::optional<std::uint16_t> qos_class;
    std::optional<Pkey> pkey;
};

struct QosPolicy {
    std::vector<PortGroup> groups;
    std::vector<QosLevel> levels;
    std::vector<QosRule> rules;  // the first match wins
    std::size_t default_level = 0;

    [[nodiscard]] bool any_holds(const std::vector<std::size_t>& listed_groups, const PathEnd& end) const;
    // Null if none matches.
    [[nodiscard]] const QosRule* rule_for(const PathQuery& query) const;
    [[nodiscard]] const QosLevel& level_of(const QosRule* rule) const {
        return levels[rule != nullptr ? rule->level : default_level];
    }
};

// Mistakes are reported to the source, and then the result is not to be used.
QosPolicy read_qos_policy(Source& source, const PartitionPolicy& partitions);

}  // namespace weft
