// The difference between two versions of the intent, by kind. Each part of the manager looks only at the kinds that
// concern it, so that a change costs what it touches.
#pragma once

#include <memory>
#include <vector>

#include "config/partitions/tenants.hpp"

namespace weft {

struct IntentChange {
    IntentChange(std::shared_ptr<const Config> older, const Config& newer);

    std::shared_ptr<const Config> before;
    std::vector<TenantChange> tenants;
    bool only_tenants;      // so no port but their members need be looked at
    bool partitions;        // any port may be granted other P_Keys
    bool first_partitions;  // there is a partitions file where there was none
    // The partitions in which a multicast group, such as the broadcast group of IPoIB, has other parameters.
    std::vector<Pkey> regrouped;
    bool m_keys;
    bool links;  // the VLs that a link may use
    bool fdr10;
    bool multicast;
    bool routing;  // the same fabric may get other routes
    bool node_names;
    bool sweep_interval;
    bool priority;
};

}  // namespace weft
