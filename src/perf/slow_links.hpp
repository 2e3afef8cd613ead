#pragma once

#include <optional>
#include <vector>

#include "sm/snapshot.hpp"

namespace weft::perf {

// A link that is narrower or slower than both its ports support and have enabled.
struct SlowLink {
    PortRef end;  // the switch's, or the lesser
    LinkRate active, capable;
};

// These send nothing, and need no performance manager.
std::optional<SlowLink> slow_link_at(const Snapshot& snapshot, PortRef either_end);
std::vector<SlowLink> slow_links(const Snapshot& snapshot);

}  // namespace weft::perf
