// Without a partitions file, the fabric itself is the policy: each port is entitled to the P_Keys with which it was
// found, so that a missing file opens nothing.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "config/partitions/tenants.hpp"

namespace weft::sm {

// The table's keys, each once, and the default partition's if it lacks that.
Entitlement entitlement_to(std::span<const Pkey> table);
// Whether this is what every port of an open fabric holds, and every port after a reset: full membership of the
// default partition, and nothing else.
bool is_open_table(std::span<const Pkey> table);
// Whether it gives every port just that.
bool is_open_policy(const PartitionPolicy& policy);

// What an end port held when this term first met it.
struct PkeyFinding {
    struct Table {
        std::vector<Pkey> keys;
        bool is_full = false;  // no entry is free, so it may lack keys that were meant for it
    };

    PortIdentity port;
    NodeId node;
    Table own;
    // Of the switch port in front of it, if that enforces partitions. A host cannot forge it.
    std::optional<Table> enforced;
    bool is_in_service = false;  // its link has stayed up since a manager set it, so both tables were meant for it
    bool is_newcomer = false;    // it is new to the fabric, so `enforced` was meant for another host
};

class KeptPartitions {
public:
    // What a port gets whose keys cannot be found, because it is new or has lost them.
    enum class Fallback : std::uint8_t {
        open,         // full membership of the default partition
        last_policy,  // what the policy that was last applied gives it
        closed,       // limited membership of the default partition
    };

    // `last` may be null.
    KeptPartitions(std::shared_ptr<const PartitionPolicy> last, bool allow_both);

    // Each port is learnt once. If it holds something else later, that is a fault to mend.
    void learn(std::span<const PkeyFinding> findings);
    [[nodiscard]] bool knows(Guid port) const { return met_.contains(port); }
    // For tenants that this manager hears of only after it has found their keys on the fabric.
    void forget_keys_of(const Tenants& tenants);

    [[nodiscard]] Entitlement entitlement(const PortIdentity& port) const;
    [[nodiscard]] Fallback fallback() const { return fallback_; }
    [[nodiscard]] bool is_open() const { return fallback_ == Fallback::open && found_.empty(); }
    // The ports that keep what they were found with. While the fallback is open, only those that hold something else.
    [[nodiscard]] const std::map<Guid, Entitlement>& found() const { return found_; }

    // `config` with these partitions in it. It is the same object until either changes.
    std::shared_ptr<const Config> laid_over(const std::shared_ptr<const Config>& config);

    // Whether the cache folder knew the fabric's ports before this term, so that a port that it lacks is new.
    bool can_tell_newcomers = false;

private:
    [[nodiscard]] Entitlement fallback_for(const PortIdentity& port) const;
    [[nodiscard]] bool contradicts_fallback(const PortIdentity& port, const PkeyFinding::Table& table) const;
    bool refutes_fallback(const PkeyFinding& finding);
    void close();
    [[nodiscard]] std::optional<Entitlement> keys_to_keep(const PkeyFinding& finding) const;
    [[nodiscard]] PartitionPolicy as_policy() const;

    std::shared_ptr<const PartitionPolicy> last_;
    bool allow_both_;
    Fallback fallback_;
    absl::flat_hash_map<Guid, NodeType> met_;
    std::map<Guid, Entitlement> found_;
    absl::flat_hash_set<NodeId> contradicting_nodes_;  // whose P_Keys contradict the fallback
    std::shared_ptr<const PartitionPolicy> policy_;    // from as_policy(); null once that is out of date
    std::shared_ptr<const Config> plain_config_, overlaid_config_;
};

}  // namespace weft::sm
