// What policy and the SA make of the fabric: paths, partitions and multicast groups.
#include <set>

#include "api/answers/json.hpp"
#include "base/text.hpp"
#include "config/qos_policy.hpp"
#include "sa/administrator.hpp"
#include "sa/trace.hpp"

namespace weft::api {
namespace {

// A switch stands for itself, whichever of its ports is named.
EndPortId path_end(const Call& call, const View& view, const std::string& parameter) {
    const Topology& topology = view.topology;
    const Node& node = topology[call.place(view, parameter).node];
    const EndPortId id =
        node.is_switch() ? topology[node.switch_id].management : topology[call.port(view, parameter)].end_port;
    if (id && topology[id].present && topology[id].lid != Lid{}) return id;
    throw Refused{
        409,
        {"E8213",
         fmt::format("{} is not on the fabric.", id ? topology.name(id) : topology.name(call.port(view, parameter))),
         "`weft links --trouble` lists the cables that are down."}};
}

// As the port has acknowledged it. Without QoS the manager leaves the map alone, and all devices start with SL 0 on 0.
Json lane_json(const Snapshot& snapshot, PortRef exit, PortNum entry, Sl level) {
    const auto& tables = snapshot[exit].tables;
    const std::size_t input = (*snapshot.topology)[exit.node].is_switch() ? entry.value() : 0;
    if (tables && input < tables->lane_maps.size()) return tables->lane_maps[input].lanes[level.value()].value();
    return level == Sl{} ? Json(0) : Json();
}

Json hops_json(const View& view, const sa::TracedPath& path) {
    PortNum entry = management_port;
    return array_of(path.exits, [&](PortRef exit) {
        const Cable cable = view.cable_at(exit);
        return Json{{"from", json_of(view, cable.from)},
                    {"to", json_of(view, cable.to)},
                    {"lane", lane_json(view.snapshot, exit, std::exchange(entry, cable.to.port), path.record.sl)},
                    {"rate", to_string(cable.link.rate)},
                    {"mtu", bytes_of(cable.link.mtu)},
                    {"state", name_of(cable.state)},
                    {"load", or_null(view.load(exit))},
                    {"errors_per_hour", or_null(view.recent_errors(cable))}};
    });
}

Json rule_json(const Config& config, const QosRule* rule) {
    if (!config.qos_policy) return {};
    return {{"level", printable(config.qos_policy->level_of(rule).name)},
            {"file", printable(config.files.qos_policy)},
            {"line", rule != nullptr ? Json(rule->line) : Json()}};
}

Json member_json(const View& view, EndPortId port, Guid guid) {
    return {{"node", port ? view.name(view.topology[port].at.node) : to_string(guid)}, {"guid", to_string(guid)}};
}

struct HeldKey {
    EndPortId port;
    Pkey key;
    bool is_revoked = false;
};

// What the ports have acknowledged, whatever the policy says: one for each partition of each port, the better key.
std::vector<HeldKey> held_keys(const View& view) {
    std::vector<HeldKey> held;
    for (const EndPortId id : view.topology.end_ports()) {
        if (!view.topology[id].present) continue;
        const PortRecord& record = view.snapshot[id];
        std::vector<Pkey> keys = record.pkeys;
        std::ranges::sort(keys);
        keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
        for (const Pkey key : keys)
            if (key.is_valid() && (key.is_full() || !std::ranges::binary_search(keys, key.full())))
                held.push_back({id, key, record.granted_pkeys && std::ranges::count(*record.granted_pkeys, key) == 0});
    }
    return held;
}

// The policy's, and then those that it no longer has but some port still holds.
std::vector<Partition> partitions_in_use(const Config& config, const std::vector<HeldKey>& held) {
    const PartitionPolicy& policy = partitions_of(config);
    std::vector<Partition> all;
    for (const Partition& each : policy.partitions())
        all.push_back({.name = each.name, .pkey = each.pkey, .sl = each.sl});
    std::set<Pkey> others;
    for (const HeldKey& each : held)
        if (policy.find(each.key) == nullptr) others.insert(each.key.limited());
    for (const Pkey key : others) all.push_back({.pkey = key});
    return all;
}

struct GroupEntry {
    wire::MemberRecord record;
    std::vector<store::Membership> members;
};

Json group_json(const GroupEntry& group) {
    const wire::MemberRecord& record = group.record;
    return {{"mgid", to_string(record.mgid)},      {"mlid", record.mlid.value()},
            {"pkey", to_string(record.pkey)},      {"sl", record.sl.value()},
            {"mtu", bytes_of(record.mtu.value)},   {"gigabits", wire::megabits_of(record.rate.value) / 1000.0},
            {"member_count", group.members.size()}};
}

Refused no_such(std::string_view kind, const std::string& name) {
    return {404,
            {"E8214", fmt::format("there is no {} \"{}\".", kind, abridged(name)),
             fmt::format("`weft {}s` lists them.", kind)}};
}

}  // namespace

Response get_path(const Call& call) {
    const auto view = call.view();
    const Topology& topology = view->topology;
    const Config& config = *view->snapshot.config;
    sa::PathQuestion question{path_end(call, *view, "from"), path_end(call, *view, "to"), call.number("service_id"),
                              call.number("qos_class", 0, 4095)};
    if (const auto key = call.number("pkey", 1, 0xFFFF)) question.pkey = Pkey{*key};
    const auto level = call.number("sl", 0, 15);
    const auto path = sa::trace_path(view->status.snapshot, question, level ? std::optional(Sl{*level}) : std::nullopt);
    if (!path) throw Refused{409, path.error()};

    const wire::PathRecord& record = path->record;
    const Partition* partition = partitions_of(config).find(record.pkey);
    return answer_with({{"from", json_of(*view, topology[question.source].at)},
                        {"to", json_of(*view, topology[question.destination].at)},
                        {"source_lid", record.source_lid.value()},
                        {"destination_lid", record.destination_lid.value()},
                        {"pkey", to_string(record.pkey)},
                        {"partition", partition != nullptr ? printable(partition->name) : ""},
                        {"qos", rule_json(config, path->rule)},
                        {"sl", record.sl.value()},
                        {"mtu", bytes_of(record.mtu.value)},
                        {"gigabits", wire::megabits_of(record.rate.value) / 1000.0},
                        {"packet_life", record.packet_life.value},
                        {"reversible", record.reversible},
                        {"hops", hops_json(*view, *path)}});
}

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
        members.push_back(member_json(*view, each.port, view->topology[each.port].guid));
        members.back().update({{"full", each.key.is_full()}, {"revoked", each.is_revoked}});
    }
    Json list = array_of(chosen != nullptr ? std::span(chosen, 1) : std::span(all), [&](const Partition& each) {
        return Json{{"name", printable(each.name)},
                    {"pkey", to_string(each.pkey)},
                    {"sl", each.sl.value()},
                    {"full_members", counts[each.pkey.full()]},
                    {"limited_members", counts[each.pkey]}};
    });
    if (chosen != nullptr) list[0]["members"] = std::move(members);
    return answer_with({{"partitions", std::move(list)}});
}

Response get_groups(const Call& call) {
    const auto view = call.view();
    // The SA makes this copy between hosts' queries, so it is asked for one at a time.
    std::unique_lock turn(call.state.reading_registrations);
    const auto registered = call.await<store::Registrations>(
        [&](const auto& give) { call.sources.administrator.read_registrations(give); });
    turn.unlock();
    std::map<Gid, GroupEntry> by_address;
    absl::flat_hash_map<Guid, Guid> alias_owners;
    for (const store::Registration& each : registered) {
        if (const auto* alias = std::get_if<store::Alias>(&each)) alias_owners[alias->alias] = alias->port;
        if (const auto* group = std::get_if<store::Group>(&each)) by_address[group->record.mgid].record = group->record;
        if (const auto* member = std::get_if<store::Membership>(&each))
            by_address[member->mgid].members.push_back(*member);
    }

    const bool is_one = call.has("group");
    const std::string wanted = call.text("group");
    std::vector<GroupEntry> groups;
    for (auto& [mgid, group] : by_address)
        if (!is_one || parse_gid(wanted) == mgid || parse_number(wanted) == group.record.mlid.value())
            groups.push_back(std::move(group));
    if (is_one && groups.empty()) throw no_such("group", wanted);
    return listing(call, "groups", std::move(groups), [view, is_one, alias_owners](const GroupEntry& group) {
        Json object = group_json(group);
        if (!is_one) return object;
        object["members"] = array_of(group.members, [&](const store::Membership& each) {
            const Guid port = alias_owners.contains(each.member) ? alias_owners.at(each.member) : each.member;
            Json member = member_json(*view, view->topology.find_end_port(port), each.member);
            member["join_state"] = each.join_state;
            return member;
        });
        return object;
    });
}

}  // namespace weft::api
