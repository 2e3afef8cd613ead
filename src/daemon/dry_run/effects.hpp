// Turns the attributes that a dry run would have written into what an operator cares about: what changes, and where.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/dry_run/overlay.hpp"
#include "snapshot/snapshot.hpp"

namespace weft {

struct Effects {
    using Names = std::vector<std::string>;
    struct Tally {
        std::size_t sets = 0;
        std::size_t nodes = 0;
    };

    // Each maps what would happen to the ports that it would happen to.
    std::map<std::string, Names> disturbances, settings;
    Names lid_changes;
    std::size_t first_lids = 0;
    std::size_t moved_entries = 0;  // LFT entries of hosts' LIDs that get another port
    std::size_t reregistrations = 0;
    std::size_t switches_losing_groups = 0;

    std::map<std::string, Tally> by_attribute;
    std::map<Guid, std::map<std::string, std::size_t>> by_node;
};

// The snapshot is null if the manager published none. Nodes then go by their GUIDs.
Effects effects_of(const Overlay& overlay, const Snapshot* snapshot);

std::string name_of(Overlay::NodePort node_port, const Snapshot* snapshot);

}  // namespace weft
