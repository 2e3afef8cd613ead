// GET /v1/groups: the multicast groups that the SA knows, and the members of one.
#include "api/endpoints/json.hpp"
#include "base/text.hpp"
#include "sa/administrator.hpp"

namespace weft::api {
namespace {

struct GroupEntry {
    wire::McMemberRecord record;
    std::vector<store::Membership> members;
};

Json group_json(const GroupEntry& group) {
    const wire::McMemberRecord& record = group.record;
    return {{"mgid", to_string(record.mgid)},      {"mlid", record.mlid.value()},
            {"pkey", to_string(record.pkey)},      {"sl", record.sl.value()},
            {"mtu", bytes_of(record.mtu.value)},   {"gigabits", wire::megabits_of(record.rate.value) / 1000.0},
            {"member_count", group.members.size()}};
}

}  // namespace

Response get_groups(const Call& call) {
    const auto view = call.view();
    // The SA answers no host while it copies its registrations, so only one request at a time may ask for them.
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
            Json member = member_json(*view, view->port_with(port), each.member);
            member["join_state"] = each.join_state;
            return member;
        });
        return object;
    });
}

}  // namespace weft::api
