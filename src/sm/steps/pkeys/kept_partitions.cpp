#include "sm/steps/pkeys/kept_partitions.hpp"

#include <algorithm>

#include "config/partitions/found_policy.hpp"
#include "sm/steps/pkeys/pkey_table.hpp"

namespace weft::sm {
namespace {

// Of two entries for one port the later line wins, and what was found on the fabric must win over the last policy.
constexpr std::uint32_t after_every_line = UINT32_MAX;

// A host can forge its own table, so it keeps only the keys that its switch port lets through. If the switch port's
// table is full, a missing key proves nothing.
std::vector<Pkey> vouched_for(std::span<const Pkey> claimed, const PkeyFinding::Table& enforced) {
    std::vector<Pkey> keys = cut_down(claimed, enforced.keys);
    for (std::size_t index = 0; enforced.is_full && index < keys.size(); ++index)
        if (!keys[index].is_valid()) keys[index] = claimed[index];
    return keys;
}

void add_member(Partition& partition, Guid port, Pkey key, bool at_index_zero) {
    const Membership membership = key.is_full() ? Membership::full : Membership::limited;
    std::vector<Member>& members = partition.members;
    if (!members.empty() && members.back().guid == port && members.back().line == after_every_line)
        members.back().membership = Membership::both;
    else
        members.push_back({.guid = port, .membership = membership, .line = after_every_line});
    members.back().at_index_zero |= at_index_zero;
}

// A partitions file that gives the same keys.
std::string partitions_text(std::span<const Partition> partitions) {
    constexpr std::array memberships{"limited", "full", "both"};
    std::string text(found_policy_heading);
    for (const Partition& partition : partitions) {
        const std::string name =
            partition.name.empty() ? fmt::format("p{:04x}", partition.pkey.value()) : partition.name;
        for (const bool first : {false, true}) {
            std::vector<std::string> entries;
            for (const Member& member : partition.members)
                if (member.at_index_zero == first)
                    entries.push_back(fmt::format("{}={}", member.guid ? to_string(member.guid) : "ALL",
                                                  memberships[static_cast<std::size_t>(member.membership)]));
            if (first && entries.empty()) continue;
            const char* flag = first ? ", indx0" : partition.groups.empty() ? "" : ", ipoib";
            text += fmt::format("{}={}{} :\n    {};\n", name, partition.pkey, flag, fmt::join(entries, ",\n    "));
        }
    }
    return text;
}

}  // namespace

Entitlement entitlement_to(std::span<const Pkey> table) {
    Entitlement entitlement;
    absl::flat_hash_set<Pkey> seen;
    for (const Pkey key : table)
        if (key.is_valid() && seen.insert(key).second) entitlement.keys.push_back(key);
    if (!seen.contains(default_pkey) && !seen.contains(default_pkey.limited()))
        entitlement.keys.push_back(default_pkey.limited());
    if (!table.empty() && table[0].is_valid() && table[0].full() != default_pkey) entitlement.first = table[0];
    return entitlement;
}

bool is_open_table(std::span<const Pkey> table) {
    return std::ranges::count(table, default_pkey) > 0 &&
           std::ranges::all_of(table, [](Pkey key) { return !key.is_valid() || key.full() == default_pkey; });
}

bool is_open_policy(const PartitionPolicy& policy) {
    const auto is_open_for = [&](Guid guid, NodeType type) {
        return is_open_table(policy.entitlement({guid, type}, false).keys);
    };
    if (policy.partitions().size() > 1) return false;
    for (const NodeType type : {NodeType::adapter, NodeType::switch_node, NodeType::router})
        if (!is_open_for({}, type)) return false;
    return std::ranges::all_of(policy.partitions().front().members, [&](const Member& member) {
        const PortIdentity port{.guid = member.guid, .is_virtual = member.kind == Member::Kind::virtual_ports};
        return is_open_table(policy.entitlement(port, false).keys);
    });
}

KeptPartitions::KeptPartitions(std::shared_ptr<const PartitionPolicy> last, bool allow_both)
    : last_(last && !is_open_policy(*last) ? std::move(last) : nullptr),
      allow_both_(allow_both),
      fallback_(last_ ? Fallback::last_policy : Fallback::open) {}

void KeptPartitions::learn(std::span<const PkeyFinding> findings) {
    for (const PkeyFinding& finding : findings)
        if (fallback_ != Fallback::closed && refutes_fallback(finding)) close();
    for (const PkeyFinding& finding : findings) {
        met_[finding.port.guid] = finding.port.type;
        auto kept = keys_to_keep(finding);
        if (!kept || (fallback_ == Fallback::open && is_open_table(kept->keys))) continue;
        found_[finding.port.guid] = std::move(*kept);
        policy_ = nullptr;
    }
}

void KeptPartitions::forget_keys_of(const Tenants& tenants) {
    for (auto& [guid, entitlement] : found_) entitlement = without_tenant_keys(std::move(entitlement), tenants);
    if (fallback_ == Fallback::open)
        std::erase_if(found_, [](const auto& one) { return is_open_table(one.second.keys); });
    policy_ = nullptr;
}

// An open fallback is contradicted by any table that is not open. The last policy is contradicted only where it would
// give a port more than it has, since a policy that gives less is safe to go on with.
bool KeptPartitions::contradicts_fallback(const PortIdentity& port, const PkeyFinding::Table& table) const {
    if (std::ranges::none_of(table.keys, &Pkey::is_valid)) return false;
    if (fallback_ == Fallback::open) return !is_open_table(table.keys);
    const std::vector<Pkey> granted = fallback_for(port).keys;
    return !port.is_manager && vouched_for(granted, table) != granted;
}

// Two nodes must contradict the fallback, so that one host cannot close the fabric to the others. Against the last
// policy, one switch port is enough. On an open fabric it is not: it may only mirror what one host once claimed.
bool KeptPartitions::refutes_fallback(const PkeyFinding& finding) {
    if (fallback_ == Fallback::last_policy && !finding.is_in_service) return false;
    const bool switch_contradicts = finding.enforced && contradicts_fallback(finding.port, *finding.enforced);
    if (switch_contradicts || contradicts_fallback(finding.port, finding.own))
        contradicting_nodes_.insert(finding.node);
    return contradicting_nodes_.size() > 1 || (switch_contradicts && fallback_ == Fallback::last_policy);
}

// From now on, unknown ports are only limited members. Those met so far keep what the old fallback gave them.
void KeptPartitions::close() {
    for (const auto& [guid, type] : met_) found_.try_emplace(guid, fallback_for({guid, type}));
    fallback_ = Fallback::closed;
    policy_ = nullptr;
}

// None if nothing that the port or its switch holds can be taken for the port's own.
std::optional<Entitlement> KeptPartitions::keys_to_keep(const PkeyFinding& finding) const {
    const std::vector<Pkey>& own = finding.own.keys;
    const bool was_reset = std::ranges::none_of(own, &Pkey::is_valid) || (!finding.is_in_service && is_open_table(own));
    if (!finding.enforced) return was_reset ? std::nullopt : std::optional(entitlement_to(own));
    if (fallback_ == Fallback::open && is_open_table(finding.enforced->keys)) return std::nullopt;
    if (was_reset && finding.is_newcomer) return std::nullopt;
    if (!was_reset) return entitlement_to(vouched_for(own, *finding.enforced));
    if (fallback_ != Fallback::last_policy) return entitlement_to(finding.enforced->keys);

    // The host may have been moved here, and the policy may be old, so it gets what the two agree on.
    const Entitlement granted = fallback_for(finding.port);
    std::vector<Pkey> keys = granted.keys;
    keys.insert(keys.begin(), granted.first);
    return entitlement_to(vouched_for(keys, *finding.enforced));
}

Entitlement KeptPartitions::fallback_for(const PortIdentity& port) const {
    if (fallback_ == Fallback::last_policy) return last_->entitlement(port, allow_both_);
    return {{fallback_ == Fallback::open ? default_pkey : default_pkey.limited()}};
}

Entitlement KeptPartitions::entitlement(const PortIdentity& port) const {
    const auto found = found_.find(port.guid);
    Entitlement entitlement = found != found_.end() ? found->second : fallback_for(port);
    // Limited members reach the SA only if its port is a full one.
    if (port.is_manager && std::ranges::count(entitlement.keys, default_pkey) == 0)
        std::ranges::replace(entitlement.keys, default_pkey.limited(), default_pkey);
    return entitlement;
}

// The last policy lends its names, SLs and groups. Whether any other partition carried IPoIB cannot be seen, so
// each gets a broadcast group, which only its members can join.
PartitionPolicy KeptPartitions::as_policy() const {
    std::map<Pkey, Partition, std::greater<>> by_key;  // the default partition first
    if (last_)
        for (const Partition& partition : last_->partitions()) {
            Partition& copy = by_key[partition.pkey] = partition;
            if (fallback_ != Fallback::last_policy) copy.members.clear();
            for (PartitionGroup& group : copy.groups) group.line = 0;
        }
    Partition& common = by_key[default_pkey.limited()];
    if (!last_) common.name = "Default";
    if (fallback_ != Fallback::last_policy)
        common.members = {{.kind = Member::Kind::all,
                           .membership = fallback_ == Fallback::open ? Membership::full : Membership::limited}};
    for (const auto& [guid, entitlement] : found_)
        for (const Pkey key : entitlement.keys) add_member(by_key[key.limited()], guid, key, key == entitlement.first);

    std::vector<Partition> partitions;
    for (auto& [key, partition] : by_key) {
        partition.pkey = key;
        if ((!last_ || last_->find(key) == nullptr) && (partition.members.size() > 1 || key.full() == default_pkey))
            partition.groups = {{.mgid = broadcast_gid(key), .q_key = ipoib_q_key}};
        partitions.push_back(std::move(partition));
    }
    // An open fabric with one odd host has no text, and so is not stored.
    std::string text = fallback_ == Fallback::closed        ? partitions_text(partitions)
                       : fallback_ == Fallback::last_policy ? last_->text()
                                                            : "";
    return {std::move(partitions), std::move(text)};
}

std::shared_ptr<const Config> KeptPartitions::laid_over(const std::shared_ptr<const Config>& config) {
    if (is_open()) return config;
    if (!policy_ || plain_config_ != config) {
        if (!policy_) policy_ = std::make_shared<const PartitionPolicy>(as_policy());
        Config overlaid = *config;
        overlaid.partitions = policy_;
        overlaid_config_ = std::make_shared<const Config>(std::move(overlaid));
        plain_config_ = config;
    }
    return overlaid_config_;
}

}  // namespace weft::sm
