// The contents of partitions.conf: the partitions, their members and multicast groups, and from those the P_Keys that
// each port gets.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "fabric/topology.hpp"

namespace weft {

class Source;

// All that a policy can select a port by.
struct PortIdentity {
    Guid guid;
    NodeType type = NodeType::adapter;
    bool is_manager = false;
    bool is_virtual = false;  // ALL and ALL_VCAS select a virtual port, and ALL_CAS does not

    static PortIdentity of(const Topology& topology, EndPortId port, EndPortId manager) {
        return {topology[port].guid, topology.node_of(port).type, port == manager};
    }
    static PortIdentity of_virtual(Guid guid) { return {.guid = guid, .is_virtual = true}; }
};

enum class Membership : std::uint8_t { limited, full, both };

// One entry of a partition's list of ports.
struct Member {
    // The first three have the values of NodeType.
    enum class Kind : std::uint8_t { adapters = 1, switches, routers, all, manager, virtual_ports, one_port };

    Kind kind = Kind::one_port;
    Guid guid;
    Membership membership = Membership::limited;
    bool at_index_zero = false;
    std::uint32_t line = 0;
};

// A multicast group that the file creates.
struct PartitionGroup {
    Gid mgid;
    Mtu mtu = Mtu::bytes2048;
    std::uint8_t rate_code = 3;
    Sl sl;
    std::uint32_t q_key = 0;
    std::uint8_t traffic_class = 0;
    std::uint32_t flow_label = 0;
    std::uint32_t line = 0;
};

struct Partition {
    std::string name;
    Pkey pkey;  // without the membership bit
    Sl sl;
    bool key_was_chosen = false;  // by Weft, since the file gives none
    std::uint32_t line = 0;       // 0 if the file does not mention it
    std::vector<Member> members;  // a later entry wins
    std::vector<PartitionGroup> groups;

    // "storage (0x0010)"
    [[nodiscard]] std::string title() const;
};

// What a port's P_Key table must hold.
struct Entitlement {
    std::vector<Pkey> keys;  // in the order in which they take free entries of the table
    Pkey first;              // the one that belongs at index 0, if any does

    bool operator==(const Entitlement&) const = default;
};

class PartitionPolicy {
public:
    // The default partition comes first.
    PartitionPolicy(std::vector<Partition> partitions, std::string text);

    // The policy as a partitions file, including the keys that Weft chose.
    [[nodiscard]] const std::string& text() const { return text_; }

    [[nodiscard]] std::span<const Partition> partitions() const { return partitions_; }
    // By a full or a limited key. Null if there is none.
    [[nodiscard]] const Partition* find(Pkey pkey) const;

    // The P_Keys that the port gets. Without `allow_both`, a membership of "both" means full. The manager's port is
    // always a full member of the default partition.
    [[nodiscard]] Entitlement entitlement(const PortIdentity& port, bool allow_both) const;

private:
    // One entry's grant of membership in one partition.
    struct Grant {
        Pkey pkey;
        Membership membership;
        bool at_index_zero;
        std::uint64_t order;  // its position in the file; the last grant wins
    };
    using Grants = std::vector<Grant>;  // one for each partition, in the order of Entitlement::keys

    static Grants merged(const Grants& a, const Grants& b);

    std::vector<Partition> partitions_;
    std::string text_;
    absl::flat_hash_map<Pkey, std::size_t> index_;
    absl::flat_hash_map<Guid, Grants> by_guid_;
    std::array<Grants, 7> by_kind_;
};

// The policy in force. Without a partitions file, every port is a full member of the default partition, which carries
// IPoIB.
const PartitionPolicy& partitions_of(const Config& config);

// Mistakes are reported to the source. Partitions without a key get the one that they had under `earlier`, if any, but
// never a tenant's.
PartitionPolicy read_partitions(Source& source, bool qos, const PartitionPolicy* earlier = nullptr,
                                const Tenants* tenants = nullptr);

// OpenSM orders partitions by the low byte of their keys first, both to fill a table and to choose one for a path.
// With the same order, hosts see the same indices and the same paths under either manager.
constexpr std::uint16_t place_in_order(Pkey pkey) { return std::rotl(pkey.limited().value(), 8); }

// The IPv4 broadcast group of a partition, at link-local scope.
constexpr Gid broadcast_gid(Pkey pkey) {
    return {0xFF12'401B'0000'0000 | std::uint64_t{pkey.full().value()} << 16, Guid{0xFFFF'FFFF}};
}
inline constexpr std::uint32_t ipoib_q_key = 0x0B1B;

}  // namespace weft
