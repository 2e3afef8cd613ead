// Routing a large fabric can take long enough to look like a hang, or to be overtaken by events. So an engine reports
// its progress, and gives up when it is asked to.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/cancellation.hpp"
#include "routing/options.hpp"

namespace weft {

// One stretch of long work, which tells RoutingOptions::progress how far it is.
struct Stage {
    const RoutingOptions& options;
    std::string_view name;

    // Cheap enough to call for every item. Throws Cancelled once RoutingOptions::stop is set.
    void reached(std::size_t item, std::size_t total) const {
        throw_if_stopped(options.stop);
        if (item % ((total / 50) + 1) == 0 && options.progress)
            options.progress(name, static_cast<double>(item) / static_cast<double>(total));
    }
};

}  // namespace weft
