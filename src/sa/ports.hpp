// Which ports the SA speaks of, and which partitions each of them is in.
#pragma once

#include <span>

#include "snapshot/snapshot.hpp"

namespace weft::sa {

// A port is in service if it is present and has a LID. The SA speaks only of such ports, and only to them.
inline bool in_service(const Topology& topology, EndPortId id) {
    return id && topology[id].present && topology[id].lid != Lid{};
}

// Each is none unless the port is in service.
EndPortId port_at(const Topology& topology, Lid lid);
EndPortId port_with(const Topology& topology, Guid own_guid);

using Pkeys = std::span<const Pkey>;

// The P_Keys that a port has acknowledged and the policy still grants. One whose table was never read has only what
// every policy gives: limited membership of the default partition.
Pkeys pkeys_of(const Snapshot& snapshot, EndPortId id);

// As a full or a limited member.
bool belongs_to(Pkeys table, Pkey partition);
// Whether the two share a partition of which at least one is a full member.
bool can_talk(Pkeys a, Pkeys b);
// Whether the policy puts the port in the partition, whatever its table holds.
bool is_entitled(const Snapshot& snapshot, EndPortId port, Pkey partition);
// Whether a port may keep what it has registered in a partition. If its table was never read, the policy alone decides.
bool may_stay_in(const Snapshot& snapshot, EndPortId port, Pkey partition);

}  // namespace weft::sa
