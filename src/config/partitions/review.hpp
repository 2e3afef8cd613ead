// Holds a partition policy against a fabric: which entries name no port, and who would gain or lose membership by a
// change. For `weft check`, and for the log at a reload.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "config/partitions/policy.hpp"

namespace weft {

// Entries that name no port of the fabric. They are legal, since hosts come and go, but a typo looks the same.
Diagnostics review_policy(const Config& config, const Topology& topology,
                          const std::function<bool(Guid)>& is_virtual_port = {});

// Ports whose membership of one partition changes in the same way.
struct MembershipShift {
    std::string partition;
    std::string change;  // "gain full membership"
    std::vector<EndPortId> ports;
};

// `manager` is the port that SELF stands for, or none if that is unknown.
std::vector<MembershipShift> compare_memberships(const Config& before, const Config& after, const Topology& topology,
                                                 EndPortId manager);

// "storage (0x0010): 3 ports gain full membership: a, b and 1 more"
std::string describe(const MembershipShift& shift, const Topology& topology, std::size_t most_names);

}  // namespace weft
