// Holds a tenant against the fabric: before a change, whether there is room for it; after, which ports still lack it.
// These look only at the ports that the change names, and send nothing.
#pragma once

#include "intent/tenant_request.hpp"
#include "sm/master/master.hpp"

namespace weft::sm {

// The refusal, or else warnings. `after` are the tenants that would be in force.
Result<Diagnostics> check_tenant_fits(Master& master, const Tenants& before, const Tenants& after,
                                      const TenantEffect& effect);

// The ports that this term has never read, and that may be at work all the same.
std::set<Guid> unread_ports(const Subnet& subnet);

// Each of these ports that is on the fabric, and has not acknowledged its P_Keys. With `also_former_members`, also each
// other port that still holds the tenant's key.
Diagnostics ports_behind_tenant(Master& master, Pkey key, std::set<Guid> ports, bool also_former_members);

// Set while a member lacks a key, since its table is full. That can befall one that was absent when it was added.
std::optional<Diagnostic> crowded_members(Master& master);

}  // namespace weft::sm
