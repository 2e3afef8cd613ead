// What Weft's own endpoints for tenants share with those that speak UFM's API. Each function throws Refused if it
// cannot deliver.
#pragma once

#include "api/endpoints/body.hpp"
#include "intent/tenant_request.hpp"

namespace weft::api {

// Without its membership bit.
Pkey tenant_key(std::string_view text);
std::string tenant_name(const std::string& text);
// From the fields `membership` and `index0`.
TenantRole role_in(const Body& body);

// Passes the request to the manager, and answers when it is done.
Response order_tenant(const Call& call, const std::shared_ptr<const View>& view, TenantRequest request);

}  // namespace weft::api
