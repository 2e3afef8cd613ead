// A port that a new master does not find may only be silent, with its jobs still running. What it had registered is
// kept here, so that it gets that back when it answers again.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "fabric/topology.hpp"
#include "store/registrations.hpp"

namespace weft::sa {

class AbsentPorts {
public:
    // Keeps those of `all` whose ports are not in service. An alias or a group must come before its memberships.
    void set_aside(const store::Registrations& all, const Topology& topology);
    // Removes and returns the port's registrations. Each membership is preceded by its group.
    store::Registrations take(Guid port);

private:
    absl::flat_hash_map<Guid, store::Registrations> by_port_;
};

}  // namespace weft::sa
