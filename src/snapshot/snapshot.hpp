#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/shared.hpp"
#include "base/time.hpp"
#include "config/config.hpp"
#include "fabric/topology.hpp"
#include "routing/routes.hpp"
#include "store/planned_work.hpp"
#include "wire/node.hpp"
#include "wire/port_info.hpp"
#include "wire/tables.hpp"

namespace weft {

class Mfts;
class VirtualPorts;  // snapshot/virtual_ports.hpp

// The tables of a port that most fabrics never need. Each is empty until it has been read or written.
struct PortTables {
    // On a switch, by input port, for packets that leave by this one. Elsewhere, a single entry.
    std::vector<wire::Sl2VlTable> sl2vl;
    std::array<std::optional<wire::VlArbitrationBlock>, 4> arbitration;  // blocks 1 to 4
    // What a switch port holds that does not enforce partitions. Only a TableRead fills it.
    std::vector<Pkey> idle_pkeys;
    bool complete = false;  // a TableRead has read all that it could
    // The port refused these, and they are not offered again until they change.
    bool refused_sl2vl = false;
    bool refused_arbitration = false;

    bool operator==(const PortTables&) const = default;
};

// How far PortRecord::pkeys can be believed.
enum class PkeyState : std::uint8_t {
    unread,        // never read, or the port may have been reset since
    in_doubt,      // a write got no answer, or someone else may have written any block
    acknowledged,  // it is what the port holds
};

// What a port last told us.
struct PortRecord {
    wire::PortInfo info;
    // The P_Key table that it last showed or acknowledged, without the empty entries at the end. Empty if it never has,
    // or on a switch port that does not enforce partitions.
    std::vector<Pkey> pkeys;
    std::shared_ptr<const PortTables> tables;  // null if none is known
    // While an end port has not taken the table that the policy wants: as much of `pkeys` as the policy still grants.
    std::shared_ptr<const std::vector<Pkey>> granted_pkeys;
    // When it was sent the latest ClientReregister that it acknowledged in this term.
    Instant asked_to_reregister = Instant::min();
    PkeyState pkey_state = PkeyState::unread;
    // How often in this term its link was seen to come up anew, and how often an order took it down. Both wrap round.
    std::uint8_t trainings = 0, ordered_downs = 0;
    std::uint8_t resets = 0;  // how often in this term it may have lost all that was written to it. It wraps round.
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
    std::shared_ptr<const Mfts> multicast;  // null if there are none
    Indexed<NodeId, Shared<NodeRecord>> records;
    std::shared_ptr<const VirtualPorts> virtual_ports;  // may be null: read it through virtual_ports_of()
    EndPortId own_port;
    std::vector<ManagerRecord> managers;  // this one first
    // After a restart or a takeover: the trunks and the routes are the last master's, and have yet to be read back.
    // The end ports, their LIDs and their P_Keys have been. `routes` holds only the LFTs and the SLs.
    bool is_provisional = false;
    Shared<PlannedWork> planned;
    // `routes` as they would be if no job had been told of. Null if they are the same.
    std::shared_ptr<const Routes> routes_without_jobs;

    const PortRecord& operator[](PortRef ref) const { return records[ref.node]->ports[ref.port]; }
    const PortRecord& operator[](EndPortId id) const { return (*this)[(*topology)[id].at]; }
};

}  // namespace weft
