#include "config/partitions/tenants.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.hpp"
#include "config/partitions/found_policy.hpp"

namespace weft {
namespace {

Pkey key_of_tenant(const std::shared_ptr<const Tenant>& tenant) { return tenant->pkey; }

// Walks two ranges that are sorted by `key`, and calls `visit` once for each key, with null for a side that lacks it.
template <class Range>
void walk_together(const Range& one, const Range& other, const auto& key, const auto& visit) {
    auto left = one.begin(), right = other.begin();
    while (left != one.end() || right != other.end()) {
        const bool has_left = right == other.end() || (left != one.end() && key(*left) <= key(*right));
        const bool has_right = left == one.end() || (right != other.end() && key(*right) <= key(*left));
        visit(has_left ? &*left++ : nullptr, has_right ? &*right++ : nullptr);
    }
}

}  // namespace

std::optional<TenantRole> Tenant::role_of(Guid port) const {
    const auto found = members.find(port);
    return found == members.end() ? std::nullopt : std::optional(found->second);
}

Partition Tenant::partition() const {
    Partition made{.name = name, .pkey = pkey};
    if (has_broadcast_group())
        made.groups.push_back({.mgid = broadcast_gid(pkey), .mtu = mtu, .rate_code = rate_code, .q_key = ipoib_q_key});
    return made;
}

bool is_tenant_name(std::string_view text) {
    const auto is_allowed = [](char one) { return absl::ascii_isalnum(one) || one == '.' || one == '-' || one == '_'; };
    return !text.empty() && text.size() <= longest_tenant_name && absl::ascii_isalpha(text[0]) &&
           std::ranges::all_of(text, is_allowed);
}

const Tenant* Tenants::owner_of(Pkey key) const {
    const auto found = std::ranges::lower_bound(all_, key.limited(), {}, key_of_tenant);
    return found != all_.end() && (*found)->pkey == key.limited() ? found->get() : nullptr;
}

const Tenant* Tenants::find(Pkey key) const {
    const Tenant* owner = owner_of(key);
    return owner != nullptr && !owner->is_deleted() ? owner : nullptr;
}

std::span<const Tenants::Grant> Tenants::grants_of(Guid port) const {
    const GrantsByPort& part = *grants_.at(port.value() % grants_.size());
    const auto found = part.find(port);
    return found == part.end() ? std::span<const Grant>() : found->second;
}

void Tenants::put(Tenant tenant) {
    const Tenant* before = owner_of(tenant.pkey);
    if (before != nullptr && *before == tenant) return;
    regrant(before, &tenant);
    auto place = std::ranges::lower_bound(all_, tenant.pkey, {}, key_of_tenant);
    if (before == nullptr) place = all_.emplace(place);
    *place = std::make_shared<const Tenant>(std::move(tenant));
}

void Tenants::erase(Pkey key) {
    const Tenant* before = owner_of(key);
    if (before == nullptr) return;
    regrant(before, nullptr);
    all_.erase(std::ranges::lower_bound(all_, before->pkey, {}, key_of_tenant));
}

void Tenants::regrant(const Tenant* before, const Tenant* after) {
    const TenantChange change{before, after};
    for (const MemberChange& member : member_changes(change)) {
        GrantsByPort& part = grants_.at(member.port.value() % grants_.size()).edit();
        std::vector<Grant>& grants = part[member.port];
        auto place = std::ranges::lower_bound(grants, change.pkey(), {}, &Grant::pkey);
        if (member.before) place = grants.erase(place);
        if (member.after) grants.insert(place, {change.pkey(), *member.after});
        if (grants.empty()) part.erase(member.port);
        memberships_ += int{member.after.has_value()} - int{member.before.has_value()};
    }
}

std::vector<TenantChange> changes_between(const Tenants& before, const Tenants& after) {
    using Entry = const std::shared_ptr<const Tenant>*;
    std::vector<TenantChange> changes;
    if (&before == &after) return changes;
    walk_together(before.all(), after.all(), key_of_tenant, [&](Entry old, Entry now) {
        const TenantChange change{old != nullptr ? old->get() : nullptr, now != nullptr ? now->get() : nullptr};
        if (change.before != change.after) changes.push_back(change);
    });
    return changes;
}

std::vector<MemberChange> member_changes(TenantChange change) {
    using Members = decltype(Tenant::members);
    using Entry = const Members::value_type*;
    const Members nobody;
    const auto members_of = [&](const Tenant* one) -> const Members& { return one != nullptr ? one->members : nobody; };
    const auto role_in = [](Entry entry) { return entry != nullptr ? std::optional(entry->second) : std::nullopt; };
    const auto port_of = [](const Members::value_type& entry) { return entry.first; };
    std::vector<MemberChange> changes;
    walk_together(members_of(change.before), members_of(change.after), port_of, [&](Entry old, Entry now) {
        if (role_in(old) != role_in(now))
            changes.push_back({(old != nullptr ? old : now)->first, role_in(old), role_in(now)});
    });
    return changes;
}

Entitlement with_tenant_keys(Entitlement entitlement, const Tenants& tenants, Guid port) {
    for (const auto& [key, role] : tenants.grants_of(port)) {
        entitlement.keys.push_back(role.is_full ? key.full() : key);
        if (role.at_index_zero && !entitlement.first.is_valid()) entitlement.first = entitlement.keys.back();
    }
    return entitlement;
}

Entitlement without_tenant_keys(Entitlement entitlement, const Tenants& tenants) {
    blank_tenant_keys(entitlement.keys, tenants);
    std::erase(entitlement.keys, Pkey{});
    if (tenants.owner_of(entitlement.first) != nullptr) entitlement.first = {};
    return entitlement;
}

void blank_tenant_keys(std::vector<Pkey>& table, const Tenants& tenants) {
    std::ranges::replace_if(table, [&](Pkey key) { return tenants.owner_of(key) != nullptr; }, Pkey{});
}

const PartitionPolicy* file_partitions(const Config& config) {
    return (config.partitions ? config.partitions : config.last_partitions).get();
}

std::shared_ptr<const Tenants> tenants_in_force(const Config& config, std::shared_ptr<const Tenants> tenants) {
    const PartitionPolicy* file = file_partitions(config);
    // What was only found on the fabric may be a tenant that this manager had not heard of.
    if (file == nullptr || (!config.partitions && file->text().starts_with(found_policy_heading))) return tenants;
    std::shared_ptr<Tenants> rest;
    for (const auto& tenant : tenants->all()) {
        if (file->find(tenant->pkey) == nullptr) continue;
        if (!rest) rest = std::make_shared<Tenants>(*tenants);
        rest->erase(tenant->pkey);
    }
    if (rest) return rest;
    return tenants;
}

Diagnostics find_tenant_clashes(const Config& config, const Tenants& tenants) {
    constexpr std::size_t most_named = 100;
    absl::flat_hash_map<std::string, Pkey> keys_by_name;
    for (const auto& tenant : tenants.all())
        if (!tenant->is_deleted()) keys_by_name[lower_case(tenant->name)] = tenant->pkey;
    Diagnostics found;
    for (const Partition& partition : partitions_of(config).partitions()) {
        const Place place{config.files.partitions, partition.line};
        const Tenant* tenant = tenants.find(partition.pkey);
        const auto namesake = keys_by_name.find(lower_case(partition.name));
        if (tenant != nullptr && !equal_ignoring_case(tenant->name, partition.name))
            found.push_back({"E8433",
                             fmt::format("{} has the P_Key of the tenant {}.", partition.title(), tenant->name),
                             "Give it another key, or delete the tenant. To move a tenant into the file, write its "
                             "name and its key.",
                             place});
        else if (found.size() >= most_named)
            continue;
        else if (tenant != nullptr)
            found.push_back({"W8434",
                             fmt::format("{} takes the place of that tenant, whose own members no longer count.",
                                         partition.title()),
                             fmt::format("Finish the move with `weft partitions delete {}`.", tenant->pkey), place});
        else if (namesake != keys_by_name.end())
            found.push_back({"W8435",
                             fmt::format("{} has the name of the tenant with P_Key {}, but is another partition.",
                                         partition.title(), namesake->second),
                             "Give it another name.", place});
    }
    return found;
}

const Tenants& tenants_of(const Config& config) {
    static const Tenants no_tenants;
    return config.tenants ? *config.tenants : no_tenants;
}

std::shared_ptr<const Config> with_tenants(std::shared_ptr<const Config> config,
                                           const std::shared_ptr<const Tenants>& tenants) {
    if (tenants->all().empty()) return config;
    const auto layered = std::make_shared<Config>(*config);
    layered->tenants = tenants_in_force(*config, tenants);
    layered->without_tenants = std::move(config);
    return layered;
}

bool differ_only_in_tenants(const Config& one, const Config& other) {
    const auto base_of = [](const Config& config) {
        return config.without_tenants ? config.without_tenants.get() : &config;
    };
    return base_of(one) == base_of(other) && one.partitions == other.partitions;
}

std::optional<Partition> find_partition(const Config& config, Pkey key) {
    if (const Tenant* tenant = tenants_of(config).find(key)) return tenant->partition();
    const Partition* found = partitions_of(config).find(key);
    if (found == nullptr) return std::nullopt;
    return Partition{.name = found->name, .pkey = found->pkey, .sl = found->sl, .groups = found->groups};
}

}  // namespace weft
