// GET /v1/partitions: the partitions, and their members by the P_Keys that ports really hold.
#include <set>

#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "config/partitions/tenants.hpp"

namespace weft::api {
namespace {

struct HeldKey {
    sa::AnyPort port;
    Pkey key;
    bool is_revoked = false;  // the policy no longer grants it
};

// The P_Keys that ports have acknowledged, whatever the policy says. A port that holds both the full and the limited
// key of a partition is listed with the full one.
std::vector<HeldKey> held_keys(const View& view) {
    std::vector<HeldKey> held;
    const auto add = [&](sa::AnyPort port, sa::Pkeys table, sa::Pkeys granted) {
        const std::set<Pkey> keys(table.begin(), table.end());
        for (const Pkey key : keys)
            if (key.is_valid() && (key.is_full() || !keys.contains(key.full())))
                held.push_back({port, key, std::ranges::count(granted, key) == 0});
    };
    for (const EndPortId id : view.topology.end_ports()) {
        if (!view.topology[id].present) continue;
        const PortRecord& record = view.snapshot[id];
        add(id, record.pkeys, record.granted_pkeys ? *record.granted_pkeys : record.pkeys);
        for (const VirtualPort& port : virtual_ports_of(view.snapshot).of(id))
            add(port, port.pkeys, port.granted_pkeys);
    }
    return held;
}

// The file's partitions, the tenants, and then those that are no more but whose P_Key some port still holds.
std::vector<Partition> partitions_in_use(const Config& config, const std::vector<HeldKey>& held) {
    const PartitionPolicy& policy = partitions_of(config);
    std::vector<Partition> all;
    for (const Partition& each : policy.partitions())
        all.push_back({.name = each.name, .pkey = each.pkey, .sl = each.sl});
    const Tenants& tenants = tenants_of(config);
    for (const auto& tenant : tenants.all())
        if (!tenant->is_deleted()) all.push_back(tenant->partition());
    std::set<Pkey> others;
    for (const HeldKey& each : held)
        if (policy.find(each.key) == nullptr && tenants.find(each.key) == nullptr) others.insert(each.key.limited());
    for (const Pkey key : others) all.push_back({.pkey = key});
    return all;
}

// The members that do not hold what the tenant grants them: most often, since they are not on the fabric.
Json waiting_members(const View& view, const Tenant& tenant) {
    Json waiting = Json::array();
    for (const auto& [guid, role] : tenant.members) {
        const sa::AnyPort port = view.port_with(guid);
        const bool is_present = view.is_present(port);
        const Pkey key = role.is_full ? tenant.pkey.full() : tenant.pkey;
        if (is_present && std::ranges::count(sa::table_of(view.snapshot, port), key) > 0) continue;
        waiting.push_back(member_json(view, port, guid));
        waiting.back().update({{"full", role.is_full}, {"present", is_present}});
    }
    return waiting;
}

Json tenant_json(const Tenant* tenant) {
    if (tenant == nullptr) return {};
    return {{"member_count", tenant->members.size()},
            {"ipoib", tenant->has_ipoib},
            {"mtu", bytes_of(tenant->mtu)},
            {"rate", tenant->rate_code}};
}

}  // namespace

Response get_partitions(const Call& call) {
    const auto view = call.view();
    const std::vector<HeldKey> held = held_keys(*view);
    const std::vector<Partition> all = partitions_in_use(*view->snapshot.config, held);
    const std::string wanted = call.text("partition");
    const Partition* chosen = nullptr;
    const auto number = parse_number(wanted);
    for (const Partition& partition : all)
        if (number && *number <= 0xFFFF && Pkey{*number}.limited() == partition.pkey) chosen = &partition;
    for (const Partition& partition : all)
        if (!wanted.empty() && equal_ignoring_case(partition.name, wanted)) chosen = &partition;
    if (call.has("partition") && chosen == nullptr) throw no_such("partition", wanted);

    absl::flat_hash_map<Pkey, std::size_t> counts;
    Json members = Json::array();
    for (const HeldKey& each : held) {
        ++counts[each.key];
        if (chosen == nullptr || each.key.limited() != chosen->pkey) continue;
        members.push_back(member_json(*view, each.port, guid_of(view->topology, each.port)));
        members.back().update({{"full", each.key.is_full()}, {"revoked", each.is_revoked}});
    }
    const Tenants& tenants = tenants_of(*view->snapshot.config);
    Json list = array_of(chosen != nullptr ? std::span(chosen, 1) : std::span(all), [&](const Partition& each) {
        return Json{{"name", printable(each.name)},
                    {"pkey", to_string(each.pkey)},
                    {"sl", each.sl.value()},
                    {"full_members", counts[each.pkey.full()]},
                    {"limited_members", counts[each.pkey]},
                    {"tenant", tenant_json(tenants.find(each.pkey))}};
    });
    if (chosen != nullptr) list[0]["members"] = std::move(members);
    if (const Tenant* tenant = chosen != nullptr ? tenants.find(chosen->pkey) : nullptr)
        list[0]["waiting"] = waiting_members(*view, *tenant);
    return answer_with({{"partitions", std::move(list)}});
}

}  // namespace weft::api
