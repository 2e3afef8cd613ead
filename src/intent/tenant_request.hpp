// What an operator or a cloud asks of one tenant, and the tenant that results. Whether the fabric has room for it is
// not decided here.
#pragma once

#include <set>

#include "base/result.hpp"
#include "config/partitions/tenants.hpp"

namespace weft {

struct TenantRequest {
    enum class Verb : std::uint8_t { create, change, create_or_change, change_if_there, erase };

    Verb verb = Verb::change;
    // At least one of the two. A new tenant is given the one that is missing.
    std::string name;
    Pkey pkey;

    std::optional<bool> has_ipoib;
    std::optional<Mtu> mtu;
    std::optional<std::uint8_t> rate_code;
    bool replaces_members = false;  // those that `added` does not list are removed
    std::map<Guid, TenantRole> added;
    std::set<Guid> removed;

    bool is_dry_run = false;
    std::string caller;  // for the log
};

// What a request has done, or would do.
struct TenantEffect {
    std::string name;  // empty if there neither was nor is such a tenant
    Pkey pkey;
    bool has_broadcast_group = false;
    std::vector<MemberChange> members;
    std::string summary;  // "blue (0x0010): it is made; 2 ports gain full membership: a, b"
};

inline constexpr std::size_t most_memberships = 1'000'000;

inline constexpr Code no_such_tenant_code{"E8402"};
Diagnostic no_such_tenant(const TenantRequest& request);

// The tenant as the request leaves it: a deleted one, if there is none afterwards. It may have no key or name of the
// policies in `others`.
Result<Tenant> apply_request(const TenantRequest& request, const Tenants& tenants,
                             std::span<const PartitionPolicy* const> others);

// `before` is null if there was no such tenant.
TenantEffect effect_of(const Tenant* before, const Tenant& after, const Topology& topology);

// "a, b and 3 more". A port that the topology lacks goes by its GUID.
std::string list_ports(std::span<const Guid> ports, const Topology& topology);

}  // namespace weft
