// Progress reports from an engine, since routing a large fabric can take long enough to look like a hang.
#pragma once

#include <cstddef>
#include <string_view>

#include "routing/options.hpp"

namespace weft {

// One stretch of long work, which tells RoutingOptions::progress how far it is.
struct Stage {
    const RoutingOptions& options;
    std::string_view name;

    // Cheap enough to call for every item.
    void reached(std::size_t item, std::size_t total) const {
        if (item % ((total / 50) + 1) == 0 && options.progress)
            options.progress(name, static_cast<double>(item) / static_cast<double>(total));
    }
};

}  // namespace weft
