// What an order would cut off, together with all the work that is planned already. So two orders that are each
// harmless cannot add up unnoticed.
#pragma once

#include <set>
#include <vector>

#include "fabric/connectivity.hpp"
#include "store/planned_work.hpp"

namespace weft {

// The pieces that are left of a fabric without these ports and nodes.
Connectivity pieces_without(const Topology& topology, const std::set<GuidPort>& gone);

std::set<GuidPort> disabled_ports_of(const PlannedWork& planned);

struct CutOffs {
    std::set<EndPortId> hosts;  // but for those under maintenance, or on a leaf that is
    std::set<EndPortId> managers;
    bool needs_other_work = false;  // only once what is drained or under maintenance is unplugged

    [[nodiscard]] bool empty() const { return hosts.empty() && managers.empty(); }
};

// The ports that would no longer be in the largest piece of the fabric. Of two as large, the one with the first of
// `managers` counts.
CutOffs cut_offs_between(const Topology& topology, const PlannedWork& before, const PlannedWork& after,
                         const std::vector<EndPortId>& managers);

// "3 host ports (gpu[01-03]), and this manager". The first of `managers` is this one.
std::string cut_off_text(const Topology& topology, const CutOffs& cut, const std::vector<EndPortId>& managers);

}  // namespace weft
