#include "intent/tenant_request.hpp"

#include "base/text.hpp"

namespace weft {
namespace {

using Verb = TenantRequest::Verb;
using Policies = std::span<const PartitionPolicy* const>;

// Null if there is none.
Result<const Tenant*> tenant_named(const Tenants& tenants, const std::string& name) {
    const Tenant* found = nullptr;
    for (const auto& tenant : tenants.all()) {
        if (tenant->is_deleted() || !equal_ignoring_case(tenant->name, name)) continue;
        if (found != nullptr)
            return Diagnostic{"E8404",
                              fmt::format("two tenants are named {}: {} and {}.", name, found->pkey, tenant->pkey),
                              "Give the P_Key of the one that you mean."};
        found = tenant.get();
    }
    return found;
}

const Partition* other_with_key(Policies others, Pkey key) {
    for (const PartitionPolicy* policy : others)
        if (const Partition* found = policy->find(key)) return found;
    return nullptr;
}

const Partition* other_with_name(Policies others, const std::string& name) {
    for (const PartitionPolicy* policy : others)
        for (const Partition& partition : policy->partitions())
            if (!name.empty() && equal_ignoring_case(partition.name, name)) return &partition;
    return nullptr;
}

Diagnostic not_a_tenant(const Partition& partition) {
    const bool is_default = partition.pkey.full() == default_pkey;
    return {"E8401",
            fmt::format("{} is {}, which no order changes.", partition.title(),
                        is_default            ? "the default partition"
                        : partition.line != 0 ? "a partition of the partitions file"
                                              : "a partition that was found on the fabric"),
            is_default
                ? "Change it in a partitions file, and reload."
                : "Choose another key and name. To make it a tenant, reload with a partitions file that lacks it."};
}

// From the top, since files and clouds count up from 1. A key that was never used is best: no host can still hold it.
Pkey free_tenant_key(const Tenants& tenants, Policies others) {
    Pkey used_before;
    for (unsigned number = default_pkey.limited().value() - 1; number > 0; --number) {
        const Pkey key{number};
        const Tenant* owner = tenants.owner_of(key);
        if ((owner != nullptr && !owner->is_deleted()) || other_with_key(others, key) != nullptr) continue;
        if (owner == nullptr) return key;
        if (!used_before.is_valid()) used_before = key;
    }
    return used_before;
}

Tenant deleted_tenant(const Tenants& tenants, Pkey key) {
    const Tenant* owner = tenants.owner_of(key);
    return {.pkey = key, .generation = owner != nullptr ? owner->generation : 0};
}

Diagnostic exists_already(const Tenant& tenant) {
    return {"E8403", fmt::format("the tenant {} exists already.", tenant.partition().title()),
            "Change that one, or choose another key and name."};
}

Result<Tenant> new_tenant(const TenantRequest& request, const Tenants& tenants, Policies others) {
    const auto namesake = tenant_named(tenants, request.name);
    if (!namesake) return namesake.error();
    if (*namesake != nullptr) return exists_already(**namesake);
    Tenant tenant = deleted_tenant(tenants, request.pkey.is_valid() ? request.pkey : free_tenant_key(tenants, others));
    if (!tenant.pkey.is_valid()) return Diagnostic{"E8405", "all P_Keys are taken.", "Delete a tenant."};
    ++tenant.generation;
    // The same on every manager, so that two which made it while apart have made one tenant.
    tenant.name = request.name.empty() ? fmt::format("api_pkey_{:#x}", tenant.pkey.value()) : request.name;
    return tenant;
}

// The tenant that the request is about, before its members and settings change.
Result<Tenant> subject_of(const TenantRequest& request, const Tenants& tenants, Policies others) {
    const auto found = request.pkey.is_valid() ? tenants.find(request.pkey) : tenant_named(tenants, request.name);
    if (!found) return found.error();
    const Tenant* tenant = *found;
    // Even one that the file has suspended.
    if (tenant != nullptr && request.verb == Verb::erase) return deleted_tenant(tenants, tenant->pkey);

    const Partition* other = other_with_key(others, tenant != nullptr ? tenant->pkey : request.pkey);
    if (other == nullptr && tenant == nullptr) other = other_with_name(others, request.name);
    if (other != nullptr) return not_a_tenant(*other);

    if (tenant != nullptr) {
        const bool is_meant = request.name.empty() || equal_ignoring_case(request.name, tenant->name);
        if (request.verb == Verb::create || !is_meant) return exists_already(*tenant);
        return *tenant;
    }
    if (request.verb == Verb::create || request.verb == Verb::create_or_change)
        return new_tenant(request, tenants, others);
    if (request.verb == Verb::change || !request.pkey.is_valid()) return no_such_tenant(request);
    return deleted_tenant(tenants, request.pkey);
}

std::string_view membership_of(const std::optional<TenantRole>& role) { return role->is_full ? "full" : "limited"; }

// What follows "3 ports", and the same for one.
std::string wording_of(const MemberChange& change, bool is_one) {
    const std::string_view ending = is_one ? "s" : "";
    if (!change.before) return fmt::format("gain{} {} membership", ending, membership_of(change.after));
    if (!change.after) return fmt::format("lose{} {} membership", ending, membership_of(change.before));
    if (change.before->is_full != change.after->is_full)
        return fmt::format("change{} from {} to {}", ending, membership_of(change.before), membership_of(change.after));
    return fmt::format("{}{} it at index 0", change.after->at_index_zero ? "want" : "no longer want", ending);
}

}  // namespace

Diagnostic no_such_tenant(const TenantRequest& request) {
    return {no_such_tenant_code,
            fmt::format("there is no tenant {}.",
                        request.pkey.is_valid() ? to_string(request.pkey) : '"' + abridged(request.name) + '"'),
            "`weft partitions` lists the partitions."};
}

Result<Tenant> apply_request(const TenantRequest& request, const Tenants& tenants, Policies others) {
    auto tenant = subject_of(request, tenants, others);
    if (!tenant || tenant->is_deleted()) return tenant;
    const std::size_t elsewhere = tenants.memberships() - tenant->members.size();
    tenant->has_ipoib = request.has_ipoib.value_or(tenant->has_ipoib);
    tenant->mtu = request.mtu.value_or(tenant->mtu);
    tenant->rate_code = request.rate_code.value_or(tenant->rate_code);
    if (request.replaces_members) tenant->members.clear();
    for (const Guid port : request.removed) tenant->members.erase(port);
    for (const auto& [port, role] : request.added) tenant->members[port] = role;
    if (elsewhere + tenant->members.size() > std::max(most_memberships, tenants.memberships()))
        return Diagnostic{"E8406",
                          fmt::format("all tenants together may have {}.", counted(most_memberships, "member")),
                          "Remove the members that are gone for good."};
    return tenant;
}

std::string list_ports(std::span<const Guid> ports, const Topology& topology) {
    constexpr std::size_t most_named = 8;
    std::vector<std::string> names;
    for (const Guid port : ports.first(std::min(ports.size(), most_named))) {
        const EndPortId id = topology.find_end_port(port);
        names.push_back(id ? topology.name(id) : to_string(port));
    }
    return fmt::format("{}{}", fmt::join(names, ", "),
                       ports.size() > most_named ? fmt::format(" and {} more", ports.size() - most_named) : "");
}

TenantEffect effect_of(const Tenant* before, const Tenant& after, const Topology& topology) {
    TenantEffect effect{(before != nullptr ? *before : after).name, after.pkey, after.has_broadcast_group(),
                        member_changes({before, &after})};
    const auto settings = [](const Tenant& tenant) { return std::tie(tenant.has_ipoib, tenant.mtu, tenant.rate_code); };
    std::vector<std::string> clauses;
    if (before == nullptr && !after.is_deleted()) {
        clauses.emplace_back("it is made");
    } else if (before != nullptr && after.is_deleted()) {
        clauses.emplace_back("it is deleted");
    } else if (before != nullptr && settings(*before) != settings(after)) {
        clauses.push_back(fmt::format("IPoIB is {}, with MTU {} and rate code {}", after.has_ipoib ? "on" : "off",
                                      bytes_of(after.mtu), after.rate_code));
    }

    std::map<std::string, std::pair<const MemberChange*, std::vector<Guid>>> alike;
    for (const MemberChange& change : effect.members) {
        auto& [example, ports] = alike[wording_of(change, false)];
        example = &change;
        ports.push_back(change.port);
    }
    for (const auto& [wording, group] : alike) {
        const auto& [example, ports] = group;
        clauses.push_back(fmt::format("{} {}: {}", counted(ports.size(), "port"),
                                      wording_of(*example, ports.size() == 1), list_ports(ports, topology)));
    }
    if (clauses.empty()) clauses.emplace_back("nothing changes");
    effect.summary =
        fmt::format("{}: {}", Partition{.name = effect.name, .pkey = effect.pkey}.title(), fmt::join(clauses, "; "));
    return effect;
}

}  // namespace weft
