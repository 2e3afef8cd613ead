// What the partition, QoS and prefix route files decide for a path.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sa/ports.hpp"

namespace weft {
struct QosRule;  // config/qos/policy.hpp
}

namespace weft::sa {

// What a path query said, as far as policy may depend on it.
struct PathQuestion {
    AnyPort source;
    AnyPort destination;
    std::optional<std::uint64_t> service_id;
    std::optional<std::uint16_t> qos_class;
    std::optional<Pkey> pkey;
};

// What policy imposes on a path. The default imposes nothing.
struct PathRule {
    std::optional<Sl> sl;
    Mtu mtu_limit = Mtu::bytes4096;
    std::uint32_t megabits_limit = UINT32_MAX;
    std::optional<std::uint8_t> packet_life;
    std::span<const Pkey> pkeys;      // the partitions that it may use, held by the Config; empty for any
    const QosRule* origin = nullptr;  // null if no rule matches
};

// It is called for every path, up to a million times a second.
PathRule path_rule(const Snapshot& snapshot, const PathQuestion& question);

// The SL of a partition's paths, unless a QoS rule or a routing on several VLs gives another.
Sl partition_sl(const Config& config, Pkey pkey);

// The SL asked for, or under a routing on several VLs the one at which that path closes no credit loop.
Sl routed_sl(const Snapshot& snapshot, EndPortId from, EndPortId to, Sl asked);

// The router port through which another subnet is reached, or none.
EndPortId router_for(const Snapshot& snapshot, std::uint64_t prefix);

}  // namespace weft::sa
