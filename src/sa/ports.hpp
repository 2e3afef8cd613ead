// Which ports the SA speaks of, physical and virtual, and which partitions each of them is in.
#pragma once

#include <span>
#include <string>

#include "config/partitions/policy.hpp"
#include "snapshot/virtual_ports.hpp"

namespace weft::sa {

// A physical or a virtual port, or none. It is good for as long as the snapshot that it was found in.
struct AnyPort {
    AnyPort() = default;
    // Both are implicit. There is no way back, so that a virtual port is never taken for its owner by a slip.
    AnyPort(EndPortId id) : physical(id) {}
    AnyPort(const VirtualPort& port) : physical(port.owner), virtual_port(&port) {}

    explicit operator bool() const { return static_cast<bool>(physical); }
    [[nodiscard]] bool is_virtual() const { return virtual_port != nullptr; }
    bool operator==(const AnyPort&) const = default;

    EndPortId physical;  // whose link and routes it uses
    const VirtualPort* virtual_port = nullptr;
};

// A port is in service if it is present and has a LID. The SA speaks only of such ports, and only to them. A virtual
// one must also be Active, or have its P_Keys: it then is about to be, and asks before the next snapshot says so.
inline bool in_service(const Topology& topology, EndPortId id) {
    return id && topology[id].present && topology[id].lid != Lid{};
}
inline bool in_service(const Topology& topology, AnyPort port) {
    if (!in_service(topology, port.physical)) return false;
    if (!port.is_virtual()) return true;
    const VirtualPort& one = *port.virtual_port;
    const bool has_its_keys = one.pkey_state == PkeyState::acknowledged && one.pkeys == one.granted_pkeys;
    return one.lid != Lid{} && (one.is_active() || has_its_keys);
}

inline Guid guid_of(const Topology& topology, AnyPort port) {
    return port.is_virtual() ? port.virtual_port->guid() : topology[port.physical].guid;
}
inline Lid lid_of(const Topology& topology, AnyPort port) {
    return port.is_virtual() ? port.virtual_port->lid : topology[port.physical].lid;
}
// "node0412 (leaf07 port 12)", or "virtual port 3 (0x...) of node0412 (leaf07 port 12)".
std::string name_of(const Topology& topology, AnyPort port);
PortIdentity identity_of(const Snapshot& snapshot, AnyPort port);

// Each is none unless the port is in service. The first two find only physical ports.
EndPortId port_at(const Topology& topology, Lid lid);
EndPortId port_with(const Topology& topology, Guid own_guid);
// The port that holds the LID, and not those that share it.
AnyPort any_port_at(const Snapshot& snapshot, Lid lid);
AnyPort any_port_with(const Snapshot& snapshot, Guid own_guid);
// Whether packets to this LID can reach the port.
bool answers_to(const Topology& topology, AnyPort port, Lid lid);

using Pkeys = std::span<const Pkey>;

// The P_Key table that the port last showed. Empty if it never has.
Pkeys table_of(const Snapshot& snapshot, AnyPort port);
// The P_Keys that a port has acknowledged and the policy still grants. A physical one whose table was never read has
// only what every policy gives: limited membership of the default partition. A virtual one has none of its owner's.
Pkeys pkeys_of(const Snapshot& snapshot, AnyPort port);

// As a full or a limited member.
bool belongs_to(Pkeys table, Pkey partition);
// Whether the two share a partition of which at least one is a full member.
bool can_talk(Pkeys a, Pkeys b);
// Whether the policy puts the port in the partition, whatever its table holds.
bool is_entitled(const Snapshot& snapshot, AnyPort port, Pkey partition);
// Whether a port may keep what it has registered in a partition. If its table was never read, the policy alone decides.
bool may_stay_in(const Snapshot& snapshot, AnyPort port, Pkey partition);

// A quick proof that nothing has changed but virtual ports. False proves nothing.
bool differ_only_in_virtual_ports(const Snapshot& one, const Snapshot& other);

}  // namespace weft::sa
