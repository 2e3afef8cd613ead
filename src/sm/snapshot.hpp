#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/shared.hpp"
#include "config/config.hpp"
#include "fabric/topology.hpp"
#include "routing/routes.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft {

class MulticastTables;

// The tables of a port that most fabrics never need. Each is empty until it has been read or written.
struct PortTables {
    // On a switch, by input port, for packets that leave by this one. Elsewhere, a single entry.
    std::vector<wire::SlToVl> lane_maps;
    std::array<std::optional<wire::ArbitrationBlock>, 4> arbitration;  // blocks 1 to 4
    // What a switch port holds that does not enforce partitions. Only a TableRead fills it.
    std::vector<Pkey> idle_pkeys;
    bool complete = false;  // a TableRead has read all that it could
};

// What a port last told us.
struct PortRecord {
    wire::PortInfo info;
    // Without the empty entries at the end. Empty if unknown, or on a switch port that does not enforce partitions.
    std::vector<Pkey> pkeys;
    std::shared_ptr<const PortTables> tables;  // null if none is known
};

// What a node last told us.
struct NodeRecord {
    wire::NodeInfo info;  // `port_guid` and `local_port` are those of the port by which it was first reached
    wire::NodeDescription description;  // its own, where Node::description may be the operator's
    wire::SwitchInfo switch_info;
    Indexed<PortNum, PortRecord> ports;  // as Node::ports
};

struct ManagerRecord {
    EndPortId port;
    wire::SmInfo info;
};

// The fabric at one moment, as programmed. It never changes, so any thread may read it without a lock.
// Indices mean the same in a later snapshot of the same `term`.
struct Snapshot {
    std::uint64_t term = 0;  // rises each time this manager becomes master
    std::shared_ptr<const Config> config;
    std::shared_ptr<const Topology> topology;
    std::shared_ptr<const Routes> routes;
    std::shared_ptr<const MulticastTables> multicast;  // null if there are none
    Indexed<NodeId, Shared<NodeRecord>> records;
    EndPortId own_port;
    std::vector<ManagerRecord> managers;  // this one first

    const PortRecord& operator[](PortRef ref) const { return records[ref.node]->ports[ref.port]; }
    const PortRecord& operator[](EndPortId id) const { return (*this)[(*topology)[id].at]; }
};

}  // namespace weft
