#pragma once

#include <optional>
#include <vector>

#include "snapshot/snapshot.hpp"

namespace weft::perf {

// A link that is narrower or slower than both its ports support and have enabled, and than the fabric's best.
struct SlowLink {
    PortRef end;  // the switch's, or the lesser
    LinkRate active, capable;
};

// These send nothing, and need no performance manager.
std::vector<SlowLink> slow_links(const Snapshot& snapshot);
std::optional<SlowLink> slow_link_at(const Snapshot& snapshot, PortRef either_end, LinkRate best_in_use);

// The greatest speed and the greatest width, at least 4x, of any link. What none reaches is beyond the fabric's cables.
LinkRate best_rate_in_use(const Topology& topology);

}  // namespace weft::perf
