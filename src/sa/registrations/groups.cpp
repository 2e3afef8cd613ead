#include "sa/registrations/groups.hpp"

#include <absl/hash/hash.h>

#include "base/text.hpp"
#include "config/partitions/tenants.hpp"
#include "sa/query/selectors.hpp"

namespace weft::sa {
namespace {

using wire::mask_of;
using wire::McMemberRecord;
using wire::Status;
using wire::sa_status::invalid_request;

constexpr auto naming_components =
    mask_of(&McMemberRecord::mgid, &McMemberRecord::port_gid, &McMemberRecord::join_state);
constexpr auto creating_components = mask_of(&McMemberRecord::q_key, &McMemberRecord::traffic_class,
                                             &McMemberRecord::pkey, &McMemberRecord::sl, &McMemberRecord::flow_label);
constexpr auto selected_components = mask_of(&McMemberRecord::mtu, &McMemberRecord::rate, &McMemberRecord::packet_life);

constexpr std::uint8_t link_local_scope = 2;
constexpr std::uint64_t assigned_signature = 0xA01B;

std::uint8_t scope_of(const Gid& mgid) { return mgid.prefix >> 48 & 0xF; }
std::uint64_t signature_of(const Gid& mgid) { return mgid.prefix >> 32 & 0xFFFF; }

// A host may not choose a link-local MGID with the SA's own signature, nor set any flag but "transient".
bool may_be_created(const Gid& mgid) {
    return mgid.is_multicast() && (mgid.prefix >> 52 & 0xE) == 0 &&
           (signature_of(mgid) != assigned_signature || scope_of(mgid) != link_local_scope);
}

// The broadcast group of the IP link that an IPv4 or IPv6 group is on.
std::optional<Gid> broadcast_group_of(const Gid& mgid) {
    if (signature_of(mgid) != 0x401B && signature_of(mgid) != 0x601B) return std::nullopt;
    return Gid{(mgid.prefix & 0xFFFF'0000'FFFF'0000) | 0x401B'0000'0000, Guid{0xFFFF'FFFF}};
}

void set_limits(McMemberRecord& group, const Limits& limits) {
    group.mtu = wire::exactly(limits.mtu);
    group.rate = wire::exactly(wire::rate_within(limits.megabits));
    group.packet_life = wire::exactly(limits.packet_life);
}

// Whether the group has the partition, MTU, rate and lifetime that are asked for.
bool is_as_asked(const Query& query, const McMemberRecord& group) {
    const auto asked = query.wanted<McMemberRecord>();
    return (!query.has(mask_of(&McMemberRecord::pkey)) || asked.pkey.limited() == group.pkey.limited()) &&
           Selectors::of(query, asked).accept(limits_of(group));
}

// A routing on several VLs is free of credit loops only if multicast uses the SL that it names.
std::optional<Sl> imposed_sl(const Snapshot& snapshot) {
    const VlAssignment& vls = *snapshot.routes->vls;
    return vls.prescribes_sls() ? std::optional(vls.multicast_sl) : std::nullopt;
}

bool suits_link(const McMemberRecord& group, const McMemberRecord& broadcast) {
    return group.q_key == broadcast.q_key && group.pkey == broadcast.pkey && group.mtu == broadcast.mtu &&
           group.rate == broadcast.rate;
}

std::string parameters_of(const McMemberRecord& group) {
    return fmt::format("Q_Key {:#x}, P_Key {}, SL {}, an MTU of {} and {} Gb/s", group.q_key, group.pkey, group.sl,
                       bytes_of(group.mtu.value), wire::megabits_of(group.rate.value) / 1e3);
}

// For messages: "partition Default (partitions.conf:3)".
std::string origin_of(const Config& config, const Partition& partition, const PartitionGroup& group) {
    const std::string name = partition.name.empty() ? partition.title() : abridged(partition.name);
    if (tenants_of(config).find(partition.pkey) != nullptr) return fmt::format("the tenant {}", name);
    if (group.line == 0) return fmt::format("partition {} in a partitions file", name);
    return fmt::format("partition {} ({}:{})", name, config.files.partitions, group.line);
}

std::uint64_t subject_of(const Gid& mgid) { return absl::Hash<Gid>{}(mgid); }

}  // namespace

Limits limits_of(const McMemberRecord& group) {
    return {group.mtu.value, wire::megabits_of(group.rate.value), group.packet_life.value};
}

Status Groups::join(Query& query) {
    if (!query.has(naming_components)) return wire::sa_status::insufficient_components;
    const auto asked = query.wanted<McMemberRecord>();
    const Topology& topology = state_.topology();
    const AnyPort port = state_.port_named(asked.port_gid.guid);
    if (!query.may_see(port) || asked.join_state == 0) return invalid_request;

    // Without the SA key, no host may join for another. osmtest does so and cannot send a key, so there is an
    // exception: from the manager's own port, into a new group with MGID 0, on that port's quota. A request with a GRH
    // does not count as the manager's, since it may come from a virtual function of that port.
    const bool sponsors_another = port != query.caller() && !query.trusted();
    const bool is_manager = query.caller() == AnyPort(state_.snapshot->own_port) && !query.request().from.global;
    if (sponsors_another && (!is_manager || asked.mgid != Gid{})) return wire::sa_status::denied;
    const AnyPort sponsor = sponsors_another ? query.caller() : port;

    const auto existing = groups_.find(asked.mgid);
    const bool is_new = existing == groups_.end();
    auto record = is_new ? new_group(query, port) : as_seen(existing->second);
    if (!record) return record.error();
    if (!admits(query, *record, is_new ? "" : existing->second.origin, port)) return invalid_request;

    Member member{guid_of(topology, port), guid_of(topology, sponsor), topology[port.physical].guid};
    const unsigned quota = state_.config().groups_per_port;
    if (!is_new && existing->second.members.contains(asked.port_gid.guid))
        member = existing->second.members.at(asked.port_gid.guid);
    else if (const auto held = holdings_.find(member.sponsor);
             held != holdings_.end() && held->second.sponsored >= quota)
        return state_.over_quota(sponsor, quota, "multicast membership", "sa_groups_per_port");

    if (is_new) {
        const auto lid = mlids_.choose(*record);
        if (!lid) return wire::sa_status::no_resources;
        record->mlid = *lid;
    }
    Group& group = is_new ? create(*record) : existing->second;
    member.join_state |= asked.join_state;
    if (member.renewed < state_.loop.now() - 2 * grace_time) member.renewed_state = 0;
    member.renewed_state |= asked.join_state;
    member.renewed = state_.loop.now();
    set_member(group, asked.port_gid.guid, member);
    query.add(as_seen(group, asked.port_gid, member.join_state));
    return Status::ok;
}

// The group that a join would create.
Result<McMemberRecord, Status> Groups::new_group(const Query& query, AnyPort port) {
    const auto asked = query.wanted<McMemberRecord>();
    const bool sustains = (asked.join_state & wire::join::sustaining) != 0;
    if (!sustains || !query.has(creating_components)) {
        state_.warn(port, subject_of(asked.mgid),
                    {"W2103",
                     fmt::format("{} asked to join {}, which does not exist and which such a request cannot create.",
                                 name_of(state_.topology(), port), asked.mgid),
                     broadcast_group_of(asked.mgid) == asked.mgid
                         ? fmt::format("For IPoIB on partition {}, give that partition the ipoib flag.", asked.pkey)
                         : "This is harmless if nobody listens to that group."});
        return sustains ? wire::sa_status::insufficient_components : invalid_request;
    }
    if ((asked.mgid != Gid{} && !may_be_created(asked.mgid)) || !query.may_see(asked.pkey)) return invalid_request;

    // An MTU or rate that is not asked for is the broadcast group's, or else what every cable can carry. One that is
    // asked for must suit this port's link, and the MTU also the cables between switches.
    const auto broadcast = broadcast_group_of(asked.mgid);
    const auto link = broadcast ? find(*broadcast) : std::nullopt;
    const Limits usual = link ? limits_of(*link) : state_.cache->narrowest_cable();
    const Selectors selectors = Selectors::of(query, asked);
    Limits most{state_.cache->narrowest_trunk().mtu, UINT32_MAX, state_.config().subnet_timeout};
    most.narrow(state_.topology()[state_.topology()[port.physical].at].link);
    if (selectors.mtu.selector == wire::Selector::best) most.mtu = usual.mtu;
    if (selectors.rate.selector == wire::Selector::best) most.megabits = usual.megabits;
    if (selectors.packet_life.selector == wire::Selector::exactly) most.packet_life = selectors.packet_life.value;
    const auto fitted = selectors.fit(most, state_.config());
    if (!fitted) return invalid_request;

    const std::uint8_t scope = query.given(mask_of(&McMemberRecord::scope), asked.scope).value_or(link_local_scope);
    McMemberRecord record{.mgid = asked.mgid != Gid{} ? asked.mgid : unused_mgid(scope),
                          .q_key = asked.q_key,
                          .traffic_class = asked.traffic_class,
                          .pkey = asked.pkey.full(),
                          .sl = asked.sl,
                          .flow_label = asked.flow_label,
                          .hop_limit = query.given(mask_of(&McMemberRecord::hop_limit), asked.hop_limit).value_or(0)};
    record.scope = scope_of(record.mgid);
    set_limits(record, *fitted);
    if (link && state_.config().validate_ipoib_groups && !suits_link(record, *link)) {
        state_.warn(port, subject_of(asked.mgid),
                    {"W2105",
                     fmt::format("{} cannot create {}: an IP group must be like its broadcast group, which has {}.",
                                 name_of(state_.topology(), port), asked.mgid, parameters_of(*link)),
                     "Restart IPoIB on that host when its jobs allow, so that it reads the broadcast group again."});
        return invalid_request;
    }
    return record;
}

Gid Groups::unused_mgid(std::uint8_t scope) {
    const std::uint64_t subnet = state_.config().subnet_prefix;
    const std::uint64_t prefix = (std::uint64_t{0xFF10} | scope) << 48 | assigned_signature << 32 | subnet >> 32;
    Gid mgid;
    do mgid = {prefix, Guid{subnet << 32 | ++mgids_made_}};
    while (groups_.contains(mgid));
    return mgid;
}

bool Groups::admits(const Query& query, const McMemberRecord& group, const std::string& origin, AnyPort port) {
    const Topology& topology = state_.topology();
    const auto refuse = [&](const std::string& cause, const std::string& remedy) {
        state_.warn(
            port, subject_of(group.mgid) ^ topology[port.physical].guid.value(),
            {"W2104", fmt::format("{} cannot join {}: {}.", name_of(topology, port), group.mgid, cause), remedy});
        return false;
    };
    const auto lower = [&](std::string_view setting) {
        return origin.empty() ? fmt::format("have the group's creator ask for a lower {}", setting)
                              : fmt::format("lower {}= for {}", setting, origin);
    };
    const LinkTraits& link = topology[topology[port.physical].at].link;
    const Limits needed = limits_of(group);

    if (!belongs_to(pkeys_of(*state_.snapshot, port), group.pkey))
        return is_entitled(*state_.snapshot, port, group.pkey)
                   ? refuse(fmt::format("it has not taken the P_Key of partition {}", group.pkey.limited()),
                            "Look for an earlier warning about that port.")
                   : refuse(fmt::format("it is not a member of partition {}", group.pkey.limited()),
                            "Stop it from joining, or if it belongs there, add it to that partition.");
    if (link.rate.megabits() < needed.megabits)
        return refuse(fmt::format("its link runs at {} Gb/s ({}), the group at {}", link.rate.megabits() / 1e3,
                                  link.rate, needed.megabits / 1e3),
                      fmt::format("Check that cable, or {}.", lower("rate")));
    if (link.mtu < needed.mtu)
        return refuse(fmt::format("its link has an MTU of {}, the group {}", bytes_of(link.mtu), bytes_of(needed.mtu)),
                      fmt::format("Raise that port's MTU, or {}.", lower("mtu")));

    if (!state_.config().validate_joins) return true;
    auto fixed = mask_of(&McMemberRecord::q_key, &McMemberRecord::traffic_class, &McMemberRecord::flow_label,
                         &McMemberRecord::hop_limit);
    if (!imposed_sl(*state_.snapshot)) fixed |= mask_of(&McMemberRecord::sl);
    const wire::Mad actual = wire::sa_mad({}, group);
    if (!is_as_asked(query, group) ||
        !wire::agree(wire::components_of<McMemberRecord>, query.header().components & fixed,
                     &actual[wire::sa_header_size], query.data().data()))
        return refuse(fmt::format("it asks for other parameters than the group's, which are {}", parameters_of(group)),
                      "Give all members the same settings. After a change to a partition, restart IPoIB on its hosts.");
    return true;
}

Status Groups::leave(Query& query) {
    if (!query.has(naming_components)) return wire::sa_status::insufficient_components;
    const auto asked = query.wanted<McMemberRecord>();
    const auto found = groups_.find(asked.mgid);
    if (found == groups_.end() || !found->second.members.contains(asked.port_gid.guid)) return invalid_request;
    Group& group = found->second;
    Member member = group.members.at(asked.port_gid.guid);

    const Guid caller = query.caller_guid();
    if (caller != member.port && caller != member.sponsor && !query.trusted()) return invalid_request;
    if (asked.join_state == 0 || (asked.join_state & ~member.join_state) != 0) return invalid_request;

    member.join_state &= ~asked.join_state;
    query.add(as_seen(group, asked.port_gid, member.join_state));
    set_member(group, asked.port_gid.guid, member);
    delete_if_unsustained(group);
    return Status::ok;
}

Status Groups::list(Query& query) const {
    query.take_over(mask_of(&McMemberRecord::port_gid, &McMemberRecord::pkey) | selected_components);
    if (!query.has(mask_of(&McMemberRecord::mgid)))
        query.scan(groups_, [this, &query](const Group& group) { offer(query, group); });
    else if (const auto found = groups_.find(query.wanted<McMemberRecord>().mgid); found != groups_.end())
        offer(query, found->second);
    return Status::ok;
}

// Only trusted callers learn who the members are. Any other may ask whether it is a member itself.
void Groups::offer(Query& query, const Group& group) const {
    const McMemberRecord plain = as_seen(group);
    if (!query.may_see(plain.pkey) || !is_as_asked(query, plain)) return;
    const auto offer_member = [&](Guid name, const Member& member) {
        const McMemberRecord record = as_seen(group, state_.gid_of(name), member.join_state);
        if (query.matches(record)) query.add(query.trusted() ? record : plain);
    };

    if (query.has(mask_of(&McMemberRecord::port_gid))) {
        const auto member = group.members.find(query.wanted<McMemberRecord>().port_gid.guid);
        if (member != group.members.end() && (query.trusted() || member->second.port == query.caller_guid()))
            offer_member(member->first, member->second);
    } else if (query.trusted()) {
        for (const auto& [name, member] : group.members) offer_member(name, member);
    } else {
        query.offer(plain);
    }
}

std::optional<McMemberRecord> Groups::find(const Gid& mgid) const {
    const auto found = groups_.find(mgid);
    return found == groups_.end() ? std::nullopt : std::optional(as_seen(found->second));
}

McMemberRecord Groups::as_seen(const Group& group, const Gid& port_gid, std::uint8_t join_state) const {
    McMemberRecord record = group.record;
    record.sl = imposed_sl(*state_.snapshot).value_or(record.sl);
    record.port_gid = port_gid;
    record.join_state = join_state;
    return record;
}

Groups::Group& Groups::create(const McMemberRecord& record) {
    mlids_.take(record);
    state_.keep(store::Group{record});
    state_.announce(wire::TrapNumber::group_created, record.mgid, {&record.pkey, 1});
    return groups_[record.mgid] = {.record = record};
}

// A JoinState of 0 ends the membership.
void Groups::set_member(Group& group, Guid name, Member member) {
    const auto entry = group.members.try_emplace(name).first;
    const std::uint8_t before = std::exchange(entry->second, member).join_state;
    const std::uint8_t after = member.join_state;
    if (before == after) return;

    group.sustainers += int{(after & wire::join::sustaining) != 0} - int{(before & wire::join::sustaining) != 0};
    holdings_[member.sponsor].sponsored += int{after != 0} - int{before != 0};
    mlids_.change(group.record.mlid, member.physical, before, after);

    const store::Membership saved{group.record.mgid, name, member.sponsor == member.port ? Guid{} : member.sponsor,
                                  after};
    if (after != 0) {
        for (const Guid holder : {member.port, member.sponsor}) holdings_[holder].memberships.emplace(saved.mgid, name);
        state_.keep(saved);
    } else {
        for (const Guid holder : {member.port, member.sponsor}) release(holder, saved.mgid, name);
        group.members.erase(entry);
        state_.drop(saved);
    }
}

// Virtual ports come and go without end, so nothing is kept for one that holds nothing.
void Groups::release(Guid holder, const Gid& mgid, Guid name) {
    const auto held = holdings_.find(holder);
    if (held == holdings_.end()) return;
    held->second.memberships.erase({mgid, name});
    if (held->second.memberships.empty()) holdings_.erase(held);
}

void Groups::delete_if_unsustained(Group& group) {
    if (group.sustainers > 0 || !group.origin.empty()) return;
    while (!group.members.empty()) {
        const auto [name, member] = *group.members.begin();
        set_member(group, name, {member.port, member.sponsor, member.physical});
    }
    const McMemberRecord record = group.record;
    groups_.erase(record.mgid);
    mlids_.release(record);
    state_.drop(store::Group{record});
    state_.announce(wire::TrapNumber::group_deleted, record.mgid, {&record.pkey, 1});
}

void Groups::follow_config() {
    const Config& config = state_.config();
    const auto for_each_partition = [&](const auto& visit) {
        for (const Partition& partition : partitions_of(config).partitions()) visit(partition);
        for (const auto& tenant : tenants_of(config).all()) visit(tenant->partition());
    };
    std::map<Gid, std::string> origins;
    for_each_partition([&](const Partition& partition) {
        for (const PartitionGroup& group : partition.groups) origins[group.mgid] = origin_of(config, partition, group);
    });
    for (auto next = groups_.begin(); next != groups_.end();) {
        Group& group = (next++)->second;
        group.origin = origins[group.record.mgid];
        delete_if_unsustained(group);
    }
    lacks_an_mlid_ = false;
    for_each_partition([this](const Partition& partition) { establish(partition); });
}

void Groups::follow_tenants(const Tenants& before) {
    const std::vector<TenantChange> changes = changes_between(before, tenants_of(state_.config()));
    const auto has_group = [](const Tenant* tenant) { return tenant != nullptr && tenant->has_broadcast_group(); };
    for (const TenantChange change : changes) {
        const auto found = groups_.find(broadcast_gid(change.pkey()));
        if (found == groups_.end() || !has_group(change.before) || has_group(change.after)) continue;
        found->second.origin.clear();
        delete_if_unsustained(found->second);
    }
    for (const TenantChange change : changes)
        if (has_group(change.after)) establish(change.after->partition());
}

// Makes the partition's groups, or gives them its parameters.
void Groups::establish(const Partition& partition) {
    const Config& config = state_.config();
    for (const PartitionGroup& group : partition.groups) {
        McMemberRecord record{
            .mgid = group.mgid,
            .q_key = group.q_key,
            .traffic_class = group.traffic_class,
            .pkey = partition.pkey.full(),
            .sl = group.sl,
            .flow_label = group.flow_label,
            .hop_limit = static_cast<std::uint8_t>(scope_of(group.mgid) == link_local_scope ? 0 : 255),
            .scope = scope_of(group.mgid)};
        set_limits(record, {group.mtu, wire::megabits_of(wire::Rate{group.rate_code}), config.subnet_timeout});
        if (const auto existing = groups_.find(group.mgid); existing != groups_.end()) {
            existing->second.origin = origin_of(config, partition, group);
            record.mlid = existing->second.record.mlid;
            const McMemberRecord before = std::exchange(existing->second.record, record);
            if (before == record) continue;
            state_.keep(store::Group{record});
            if (!config.no_client_reregistration) follow_broadcast_group(before, record);
        } else if (const auto lid = mlids_.choose(record)) {
            record.mlid = *lid;
            create(record).origin = origin_of(config, partition, group);
        } else {
            lacks_an_mlid_ = true;
        }
    }
}

// IPoIB asks for every group with the parameters of its broadcast group, which it reads again on ClientReregister. If
// the IP groups kept the old ones, no host could join them.
void Groups::follow_broadcast_group(const McMemberRecord& before, const McMemberRecord& now) {
    for (auto& [mgid, group] : groups_) {
        McMemberRecord& record = group.record;
        if (!group.origin.empty() || broadcast_group_of(mgid) != now.mgid || !suits_link(record, before)) continue;
        mlids_.release(record);
        record.q_key = now.q_key;
        record.mtu = now.mtu;
        record.rate = now.rate;
        record.sl = now.sl;
        record.traffic_class = now.traffic_class;
        record.flow_label = now.flow_label;
        mlids_.take(record);
        state_.keep(store::Group{record});
    }
}

// Of each membership that the port has or sponsors, keeps the JoinState bits that `bits_to_keep` returns.
void Groups::narrow_memberships(Guid port, auto bits_to_keep) {
    const auto found = holdings_.find(port);
    if (found == holdings_.end()) return;
    const auto held = found->second.memberships;
    for (const auto& [mgid, name] : held) {
        const auto group = groups_.find(mgid);
        if (group == groups_.end() || !group->second.members.contains(name)) continue;
        Member member = group->second.members.at(name);
        const std::uint8_t kept = member.join_state & bits_to_keep(group->second, name, member);
        if (std::exchange(member.join_state, kept) == kept) continue;
        set_member(group->second, name, member);
        delete_if_unsustained(group->second);
    }
}

void Groups::review(Guid port) {
    const Topology& topology = state_.topology();
    narrow_memberships(port, [&](const Group& group, Guid name, const Member& member) {
        const AnyPort named = state_.port_named(name);
        const bool may_stay = named && guid_of(topology, named) == member.port &&
                              any_port_with(*state_.snapshot, member.sponsor) &&
                              may_stay_in(*state_.snapshot, named, group.record.pkey);
        return may_stay ? member.join_state : 0;
    });
}

void Groups::forget(Guid port) {
    narrow_memberships(port, [](const Group&, Guid, const Member&) { return 0; });
}

void Groups::drop_unrenewed(Guid port, Instant asked) {
    // `renewed_state` starts afresh after two grace times. So a check that runs later than that cannot rely on it.
    const bool is_prompt = state_.loop.now() - asked < 2 * grace_time;
    narrow_memberships(port, [&](const Group&, Guid, const Member& member) -> std::uint8_t {
        if (member.port != port) return member.join_state;
        if (member.renewed < asked) return 0;
        return is_prompt ? member.renewed_state : member.join_state;
    });
}

bool Groups::restore(const store::Group& saved) {
    McMemberRecord record = saved.record;
    record.port_gid = {};
    record.join_state = 0;
    record.pkey = record.pkey.full();
    if (!record.mgid.is_multicast() || groups_.contains(record.mgid) || !mlids_.can_have(record)) return false;
    set_limits(record, limits_of(record));
    create(record);
    return true;
}

bool Groups::restore(const store::Membership& saved) {
    const auto group = groups_.find(saved.mgid);
    const AnyPort port = state_.port_named(saved.member);
    if (group == groups_.end() || !port || (saved.join_state & 0xF) == 0 ||
        !may_stay_in(*state_.snapshot, port, group->second.record.pkey) ||
        (saved.sponsor && !any_port_with(*state_.snapshot, saved.sponsor)))
        return false;
    const Guid own = guid_of(state_.topology(), port);
    if (!group->second.members.contains(saved.member))
        set_member(group->second, saved.member,
                   {own, saved.sponsor ? saved.sponsor : own, state_.topology()[port.physical].guid,
                    static_cast<std::uint8_t>(saved.join_state & 0xF)});
    return true;
}

void Groups::save_to(store::Registrations& all) const {
    for (const auto& [mgid, group] : groups_) {
        all.emplace_back(store::Group{group.record});
        for (const auto& [name, member] : group.members)
            all.emplace_back(store::Membership{mgid, name, member.sponsor, member.join_state});
    }
}

}  // namespace weft::sa
