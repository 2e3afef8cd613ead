// /ufmRest: the part of the API of NVIDIA's UFM by which ib-kubernetes and OpenStack's driver manage partitions. Each
// request becomes the same order as under /v1.
#include "api/endpoints/member_names.hpp"
#include "api/endpoints/tenants.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

// UFM's keys are hexadecimal, so "10" could mean either of two partitions.
Pkey ufm_key(const std::string& text) {
    if (lower_case(text).starts_with("0x")) return tenant_key(text);
    throw Body::wrong("pkey", "a string in hexadecimal, with 0x, from 0x0001 to 0x7ffe");
}

std::string ufm_key_text(Pkey key) { return fmt::format("{:#x}", key.value()); }

std::vector<std::string> guids_in(const Body& body) {
    if (auto guids = body.list("guids")) return *std::move(guids);
    throw Body::wrong("guids", "a list of port GUIDs");
}

Response set_members(const Call& call, bool replaces) {
    const Body body(call.request.body, "pkey guids membership index0 ip_over_ib partition_name");
    TenantRequest request{.verb = TenantRequest::Verb::create_or_change,
                          .pkey = ufm_key(body.text("pkey").value_or("")),
                          .has_ipoib = body.flag("ip_over_ib"),
                          .replaces_members = replaces};
    if (const auto name = body.text("partition_name")) request.name = tenant_name(*name);
    const TenantRole role = role_in(body);
    for (const std::string& guid : guids_in(body)) request.added[whole_guid(guid)] = role;
    return order_tenant(call, call.view(), std::move(request));
}

// Both clients repeat a removal until it succeeds, so it does even if the partition is gone.
Response remove_members(const Call& call, const std::string& key, const auto& guids) {
    TenantRequest request{.verb = TenantRequest::Verb::change_if_there, .pkey = ufm_key(key)};
    for (const auto& guid : guids) request.removed.insert(whole_guid(guid));
    return order_tenant(call, call.view(), std::move(request));
}

// In the form of a tenant. Of the file's entries, only those that name a port can be shown.
Tenant as_listed(const Partition& partition) {
    Tenant listed{.pkey = partition.pkey, .name = partition.name};
    listed.has_ipoib = std::ranges::count(partition.groups, broadcast_gid(partition.pkey), &PartitionGroup::mgid) > 0;
    for (const Member& member : partition.members)
        if (member.kind == Member::Kind::one_port)
            listed.members[member.guid] = {member.membership != Membership::limited, member.at_index_zero};
    return listed;
}

Json ufm_partition_json(const Tenant& tenant, bool with_guids) {
    Json object{{"partition", printable(tenant.name)}, {"ip_over_ib", tenant.has_ipoib}};
    if (with_guids)
        object["guids"] = array_of(tenant.members, [](const auto& member) {
            return Json{{"guid", fmt::format("{:016x}", member.first.value())},
                        {"membership", member.second.is_full ? "full" : "limited"},
                        {"index0", member.second.at_index_zero}};
        });
    return object;
}

}  // namespace

Response get_ufm_version(const Call& /*call*/) {
    return answer_with({{"ufm_release_version", fmt::format("Weft {}", version())}});
}

Response get_ufm_pkeys(const Call& call) {
    const bool with_guids = call.flag("guids_data").value_or(false);
    const auto config = call.view()->snapshot.config;
    // As text, since a Json object searches all its fields for each new one.
    std::vector<std::string> items;
    const auto add = [&](const Tenant& one) {
        items.push_back(in_quotes(ufm_key_text(one.pkey)));
        if (with_guids) items.back() += ':' + ufm_partition_json(one, true).dump();
    };
    for (const Partition& partition : partitions_of(*config).partitions()) add(as_listed(partition));
    for (const auto& tenant : tenants_of(*config).all())
        if (!tenant->is_deleted()) add(*tenant);
    return {.body = fmt::format("{}{}{}\n", with_guids ? '{' : '[', fmt::join(items, ",\n"), with_guids ? '}' : ']')};
}

Response get_ufm_pkey(const Call& call) {
    const bool with_guids = call.flag("guids_data").value_or(false);
    const Pkey key = ufm_key(call.text("pkey"));
    const auto config = call.view()->snapshot.config;
    if (const Tenant* tenant = tenants_of(*config).find(key))
        return answer_with(ufm_partition_json(*tenant, with_guids));
    const Partition* partition = partitions_of(*config).find(key);
    if (partition == nullptr) throw no_such("partition", call.text("pkey"));
    return answer_with(ufm_partition_json(as_listed(*partition), with_guids));
}

Response post_ufm_pkeys(const Call& call) { return set_members(call, false); }

Response put_ufm_pkeys(const Call& call) { return set_members(call, true); }

Response delete_ufm_pkey(const Call& call) {
    TenantRequest request{.verb = TenantRequest::Verb::erase, .pkey = ufm_key(call.text("pkey"))};
    return order_tenant(call, call.view(), std::move(request));
}

Response delete_ufm_guids(const Call& call) {
    const std::string guids = call.text("guids");
    return remove_members(call, call.text("pkey"), words(guids, ","));
}

Response post_ufm_guid_removal(const Call& call) {
    const Body body(call.request.body, "pkey guids");
    return remove_members(call, body.text("pkey").value_or(""), guids_in(body));
}

}  // namespace weft::api
