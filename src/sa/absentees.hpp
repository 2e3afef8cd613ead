// A port that a new term does not find may only be silent, with its jobs still running. What it had registered is set
// aside, so that it can have it back.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "fabric/topology.hpp"
#include "store/registrations.hpp"

namespace weft::sa {

class Absentees {
public:
    // Takes those of `all` whose ports are not in service. An alias or a group must come before its memberships.
    void set_aside(const store::Registrations& all, const Topology& topology);
    // With the group of each membership.
    store::Registrations take(Guid port);

private:
    absl::flat_hash_map<Guid, store::Registrations> by_port_;
};

}  // namespace weft::sa
