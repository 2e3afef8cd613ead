// Finds links that run below what they could. That needs only a snapshot: no counter is read.
#pragma once

#include <optional>
#include <vector>

#include "snapshot/snapshot.hpp"

namespace weft::perf {

// A link that is narrower or slower than both its ports support and have enabled, and than the fabric's best.
struct SlowLink {
    PortRef end;  // the switch's end, or between two switches the lesser
    LinkRate active, capable;
};

std::vector<SlowLink> slow_links(const Snapshot& snapshot);
std::optional<SlowLink> slow_link_at(const Snapshot& snapshot, PortRef either_end, LinkRate best_in_use);

// The greatest speed and the greatest width, at least 4x, of any link. Ports do not say what their cable is made for,
// so no more than this is expected of any link.
LinkRate best_rate_in_use(const Topology& topology);

}  // namespace weft::perf
