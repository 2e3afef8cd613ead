// What a policy means for a given fabric.
#pragma once

#include <string>
#include <vector>

#include "config/partitions.hpp"

namespace weft {

// Entries that name no port of the fabric. They are legal, since hosts come and go, but a typo looks the same.
Diagnostics review_policy(const Config& config, const Topology& topology);

// Ports whose place in one partition changes in the same way.
struct MembershipShift {
    std::string partition;
    std::string change;  // "gain full membership"
    std::vector<EndPortId> ports;
};

// `manager` may be none.
std::vector<MembershipShift> compare_memberships(const Config& before, const Config& after, const Topology& topology,
                                                 EndPortId manager);

// "storage (0x0010): 3 ports gain full membership: a, b and 1 more"
std::string describe(const MembershipShift& shift, const Topology& topology, std::size_t most_names);

}  // namespace weft
