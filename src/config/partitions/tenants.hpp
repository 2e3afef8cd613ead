// Tenants are the partitions that are made at run time, by orders. They are a layer of their own beside the partitions
// file, so that no record of the file ever holds one, and so that a change of one costs only what it touches.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "base/diagnostic.hpp"
#include "base/shared.hpp"
#include "config/partitions/policy.hpp"

namespace weft {

struct TenantRole {
    bool is_full = true;
    bool at_index_zero = false;

    friend auto operator<=>(const TenantRole&, const TenantRole&) = default;
};

// A deleted tenant stays, with neither name nor members. That tells a manager with no partitions file to take its P_Key
// from a port that still holds it.
struct Tenant {
    Pkey pkey;                     // without the membership bit
    std::uint32_t generation = 0;  // how many tenants have had this key, this one included
    std::string name;
    bool has_ipoib = true;
    Mtu mtu = PartitionGroup{}.mtu;
    std::uint8_t rate_code = PartitionGroup{}.rate_code;
    std::map<Guid, TenantRole> members;

    bool operator==(const Tenant&) const = default;

    [[nodiscard]] bool is_deleted() const { return name.empty(); }
    // Some clients never delete a tenant, so an empty one holds no MLID.
    [[nodiscard]] bool has_broadcast_group() const { return has_ipoib && !members.empty(); }
    [[nodiscard]] std::optional<TenantRole> role_of(Guid port) const;
    // With its name and its group, but not its members.
    [[nodiscard]] Partition partition() const;
};

// A letter, and then letters, digits, dots, dashes and underscores. So it is never taken for a P_Key.
bool is_tenant_name(std::string_view text);
inline constexpr std::size_t longest_tenant_name = 64;

// Copies share the tenants and the ports that did not change.
class Tenants {
public:
    struct Grant {
        Pkey pkey;
        TenantRole role;
    };

    // By key, the deleted ones too.
    [[nodiscard]] const std::vector<std::shared_ptr<const Tenant>>& all() const { return all_; }
    // By a full or a limited key. The first also finds a deleted one.
    [[nodiscard]] const Tenant* owner_of(Pkey key) const;
    [[nodiscard]] const Tenant* find(Pkey key) const;
    // By key.
    [[nodiscard]] std::span<const Grant> grants_of(Guid port) const;
    [[nodiscard]] std::size_t memberships() const { return memberships_; }

    // Takes the place of the one with its key.
    void put(Tenant tenant);
    void erase(Pkey key);

private:
    using GrantsByPort = absl::flat_hash_map<Guid, std::vector<Grant>>;

    void regrant(const Tenant* before, const Tenant* after);

    std::vector<std::shared_ptr<const Tenant>> all_;
    // In many parts, so that a change copies only a few.
    std::array<Shared<GrantsByPort>, 251> grants_;
    std::size_t memberships_ = 0;
};

// Either is null where there is no record of that key.
struct TenantChange {
    const Tenant* before;
    const Tenant* after;

    [[nodiscard]] Pkey pkey() const { return (before != nullptr ? before : after)->pkey; }
};
std::vector<TenantChange> changes_between(const Tenants& before, const Tenants& after);

struct MemberChange {
    Guid port;
    std::optional<TenantRole> before, after;
};
std::vector<MemberChange> member_changes(TenantChange change);

// Adds the port's tenants to what the file grants it. Index 0 goes to the file's indx0, or else to the lowest key that
// asks for it.
Entitlement with_tenant_keys(Entitlement entitlement, const Tenants& tenants, Guid port);
Entitlement without_tenant_keys(Entitlement entitlement, const Tenants& tenants);
// Empties the entries of the table that are or were tenants'.
void blank_tenant_keys(std::vector<Pkey>& table, const Tenants& tenants);

// The partitions file, or without one, the policy that was last applied. Null if there is neither.
const PartitionPolicy* file_partitions(const Config& config);
// A key is the file's if both have it. Its tenant is then suspended, and left out here.
std::shared_ptr<const Tenants> tenants_in_force(const Config& config, std::shared_ptr<const Tenants> tenants);
// What a file that is being read must be told about the tenants' keys and names.
Diagnostics find_tenant_clashes(const Config& config, const Tenants& tenants);

const Tenants& tenants_of(const Config& config);
std::shared_ptr<const Config> with_tenants(std::shared_ptr<const Config> config,
                                           const std::shared_ptr<const Tenants>& tenants);
// A quick proof that all else is the same. False proves nothing.
bool differ_only_in_tenants(const Config& one, const Config& other);

// The file's partition or the tenant with that key, without its members.
std::optional<Partition> find_partition(const Config& config, Pkey key);

}  // namespace weft
