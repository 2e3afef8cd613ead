#include "sa/records/paths.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "config/partitions/policy.hpp"
#include "sa/policy.hpp"
#include "sa/query/selectors.hpp"
#include "sa/records/trace.hpp"
#include "wire/records.hpp"

namespace weft::sa {
namespace {

using wire::mask_of;
using wire::MultiPathRecord;
using wire::PathRecord;
using wire::Status;

// The tests are built with Clang and the programs with GCC, so this checks that GCC derives the same component masks.
static_assert(mask_of(&PathRecord::source_gid, &PathRecord::mtu) == 0x30008);

constexpr std::size_t most_paths = largest_reply / wire::padded_size<PathRecord>;
constexpr std::size_t most_multiple_pairs = 1024;
constexpr std::size_t longest_route = 255;
constexpr std::uint8_t routed_hop_limit = 255;

// One end of the paths that are asked for.
struct End {
    AnyPort port;
    Gid gid;
    Lid first_lid;
    unsigned lid_count = 1;
    bool beyond_router = false;
};

End whole_port(const Snapshot& snapshot, AnyPort port) {
    const Topology& topology = *snapshot.topology;
    return {port,
            {snapshot.config->subnet_prefix, guid_of(topology, port)},
            lid_of(topology, port),
            port.is_virtual() ? 1U : 1U << topology[port.physical].lmc};
}

// The LID by which the snapshot's LFTs lead to this LID of the port. They leave out the LIDs of virtual ports.
Lid routed_lid(const Topology& topology, AnyPort port, Lid lid) {
    return port.is_virtual() && topology.owner_of(lid) != port.physical ? topology[port.physical].lid : lid;
}

// What a request asks of each path, apart from its ends.
struct PathRequest {
    PathRecord echoed;  // the components that are returned as they were asked
    std::optional<std::uint64_t> service_id;
    std::optional<std::uint16_t> qos_class;
    std::optional<Pkey> pkey;
    std::optional<Sl> sl;
    bool reversible = false;
    Selectors selectors;
    std::size_t path_count = SIZE_MAX;

    template <class Record>
    PathRequest(const Query& query, const Record& asked)
        : qos_class(query.given(mask_of(&Record::qos_class), asked.qos_class)),
          pkey(query.given(mask_of(&Record::pkey), asked.pkey)),
          sl(query.given(mask_of(&Record::sl), asked.sl)),
          reversible(query.has(mask_of(&Record::reversible)) && asked.reversible),
          selectors(Selectors::of(query, asked)) {
        if (query.has(mask_of(&Record::flow_label))) echoed.flow_label = asked.flow_label;
        if (query.has(mask_of(&Record::hop_limit))) echoed.hop_limit = asked.hop_limit;
        if (query.has(mask_of(&Record::traffic_class))) echoed.traffic_class = asked.traffic_class;
        if (query.has(mask_of(&Record::path_count)) && asked.path_count > 0) path_count = asked.path_count;
        if (query.method() == wire::Method::get) path_count = 1;
    }
};

// Calls `cross` with each port by which a packet leaves on its way. Returns whether it arrives.
bool follow(const Snapshot& snapshot, EndPortId source, EndPortId destination, Lid lid, auto&& cross) {
    const Topology& topology = *snapshot.topology;
    const EndPort& from = topology[source];
    const Port& first = topology[from.at];
    cross(first);
    if (source == destination) return true;
    if (!from.attachment) return first.peer == topology[destination].at;

    const Lfts& tables = snapshot.routes->tables;
    SwitchId at = from.attachment.id;
    for (std::size_t hop = 0; hop < longest_route && tables.has(at); ++hop) {
        const PortNum out = tables[at][lid];
        const Node& node = topology.node_of(at);
        if (!node.ports.has(out)) return false;
        cross(node.ports[out]);
        if (SwitchPort{at, out} == topology[destination].attachment) return true;
        const PortRef next = node.ports[out].peer;
        at = next ? topology[next.node].switch_id : SwitchId{};
    }
    return false;
}

struct Route {
    Limits limits;
    bool reversible = true;
};

std::optional<Route> measure(Query& query, AnyPort from, AnyPort to, const PathRecord& lids) {
    const EndPortId source = from.physical, destination = to.physical;
    if (const auto evident = query.cache().evident_limits(source, destination)) return Route{*evident};
    query.count_followed_route();
    const Lid there = routed_lid(query.topology(), to, lids.destination_lid);
    if (const auto one_way = query.cache().limits_on_way_to(source, destination, there)) return Route{*one_way};
    Route route;
    if (!follow(query.snapshot(), source, destination, there,
                [&](const Port& port) { route.limits.narrow(port.link); }))
        return std::nullopt;
    // A connection uses one MTU in both directions.
    Mtu both_ways = route.limits.mtu;
    route.reversible =
        follow(query.snapshot(), destination, source, routed_lid(query.topology(), from, lids.source_lid),
               [&](const Port& port) { both_ways = std::min(both_ways, port.link.mtu); });
    if (route.reversible) route.limits.mtu = both_ways;
    return route;
}

// The source's key for a partition that both ends share: the one asked for, or else the first that policy allows.
std::optional<Pkey> shared_pkey(Pkeys source, Pkeys destination, std::optional<Pkey> asked, Pkeys allowed) {
    std::optional<Pkey> best;
    for (const Pkey& key : source) {
        if (asked && asked->limited() != key.limited()) continue;
        if (best && (place_in_order(*best) < place_in_order(key) || *best == key.full())) continue;
        if ((allowed.empty() || belongs_to(allowed, key)) && can_talk({&key, 1}, destination)) best = key;
    }
    return best && asked ? asked : best;
}

// A routing on several VLs is free of credit loops only at its own SL, so that comes first; then the QoS rule's, the
// caller's and the partition's. None if the caller insists on another than is imposed.
std::optional<Sl> path_sl(const Snapshot& snapshot, const End& from, const End& to, const PathRequest& request,
                          const PathRule& rule, Pkey pkey) {
    const VlAssignment& vls = *snapshot.routes->vls;
    std::optional<Sl> imposed = rule.sl;
    if (vls.prescribes_sls()) {
        const Sl asked = rule.sl.value_or(request.sl.value_or(partition_sl(*snapshot.config, pkey)));
        imposed = routed_sl(snapshot, from.port.physical, to.port.physical, asked);
    }
    if (imposed) return request.sl.value_or(*imposed) == imposed ? imposed : std::nullopt;
    return request.sl ? request.sl : partition_sl(*snapshot.config, pkey);
}

// Calls `take` with the paths between two ports, the best first, for as long as it returns true.
void for_each_path(Query& query, const End& from, const End& to, const PathRequest& request, auto&& take) {
    const Snapshot& snapshot = query.snapshot();
    const PathRule rule =
        path_rule(snapshot, {from.port, to.port, request.service_id, request.qos_class, request.pkey});
    const auto pkey =
        shared_pkey(query.cache().pkeys(from.port), query.cache().pkeys(to.port), request.pkey, rule.pkeys);
    const auto sl = pkey ? path_sl(snapshot, from, to, request, rule, *pkey) : std::nullopt;
    // A virtual port that asks about two others learns nothing of partitions that it is not in.
    if (!sl || (query.caller().is_virtual() && !query.may_see(*pkey))) return;

    PathRecord path = request.echoed;
    path.service_id = request.service_id.value_or(0);
    path.qos_class = request.qos_class.value_or(0);
    path.source_gid = from.gid;
    path.destination_gid = to.gid;
    path.pkey = *pkey;
    path.sl = *sl;
    // Above 1 this makes Linux send a GRH, by which an adapter finds the virtual port.
    if (from.port.is_virtual() || to.port.is_virtual())
        path.hop_limit = std::max(path.hop_limit, snapshot.config->virtual_ports.hop_limit);
    if (to.beyond_router) path.hop_limit = routed_hop_limit;
    const std::uint8_t life = from.port == to.port ? 0 : rule.packet_life.value_or(snapshot.config->subnet_timeout);

    const auto offer = [&](unsigned source_offset, unsigned destination_offset) {
        path.source_lid = from.first_lid + source_offset;
        path.destination_lid = to.first_lid + destination_offset;
        const auto route = measure(query, from.port, to.port, path);
        if (!route) return true;
        Limits limits{rule.mtu_limit, rule.megabits_limit, life};
        limits.narrow(route->limits);
        path.reversible = route->reversible;

        const auto fitted = request.selectors.fit(limits, *snapshot.config);
        if (!fitted || (request.reversible && !path.reversible)) return true;
        path.mtu = wire::exactly(fitted->mtu);
        path.rate = wire::exactly(rate_code_within(fitted->megabits));
        path.packet_life = wire::exactly(fitted->packet_life);
        return take(path);
    };

    // LIDs at equal offsets give the paths that overlap least.
    for (unsigned offset = 0; offset < std::min(from.lid_count, to.lid_count); ++offset)
        if (!offer(offset, offset)) return;
    path.preference = 1;
    for (unsigned source_offset = 0; source_offset < from.lid_count; ++source_offset)
        for (unsigned destination_offset = 0; destination_offset < to.lid_count; ++destination_offset)
            if (source_offset != destination_offset && !offer(source_offset, destination_offset)) return;
}

void add_paths(Query& query, const End& from, const End& to, const PathRequest& request) {
    if (!query.may_see(from.port) || !query.may_see(to.port)) return;
    std::size_t left = request.path_count;
    for_each_path(query, from, to, request, [&](const PathRecord& path) {
        query.add(path);
        return --left > 0;
    });
}

// Finds the end that a GID or a LID names. With neither, the end is open and has no port. A port that the caller may
// not see is treated as one that does not exist.
Result<End, Status> resolve(const SaState& state, const Query& query, std::optional<Gid> gid, std::optional<Lid> lid,
                            bool may_be_routed) {
    const Snapshot& snapshot = query.snapshot();
    if (!gid && !lid) return End{};
    const bool foreign = gid && gid->prefix != snapshot.config->subnet_prefix && gid->prefix != default_subnet_prefix;
    AnyPort port;
    if (!gid)  // of those that share a LID, the caller means itself
        port = answers_to(query.topology(), query.caller(), *lid) ? query.caller() : any_port_at(snapshot, *lid);
    else if (!foreign)  // the caller is one end of most paths, and needs no search
        port = gid->guid == query.caller_guid() ? query.caller() : state.port_named(gid->guid);
    else if (may_be_routed)
        port = router_for(snapshot, gid->prefix);
    if (!query.may_see(port)) return gid ? wire::sa_status::invalid_gid : wire::sa_status::no_records;
    if (gid && lid && !answers_to(query.topology(), port, *lid)) return wire::sa_status::no_records;

    End end = whole_port(snapshot, port);
    end.beyond_router = foreign;
    if (gid) end.gid = foreign ? *gid : state.gid_of(gid->guid);
    if (lid) {
        end.first_lid = *lid;
        end.lid_count = 1;
    }
    return end;
}

Status add_path_to_group(Query& query, const End& from, const std::optional<wire::McMemberRecord>& group,
                         const PathRequest& request) {
    if (!group || !query.may_see(group->pkey)) return wire::sa_status::invalid_gid;
    if (request.pkey.value_or(group->pkey).limited() != group->pkey.limited() ||
        request.sl.value_or(group->sl) != group->sl || !request.selectors.accept(limits_of(*group)))
        return Status::ok;
    query.add(PathRecord{.service_id = request.service_id.value_or(0),
                         .destination_gid = group->mgid,
                         .source_gid = from.gid,
                         .destination_lid = group->mlid,
                         .source_lid = from.first_lid,
                         .flow_label = group->flow_label,
                         .hop_limit = group->hop_limit,
                         .traffic_class = group->traffic_class,
                         .pkey = group->pkey,
                         .sl = group->sl,
                         .mtu = group->mtu,
                         .rate = group->rate,
                         .packet_life = group->packet_life});
    return Status::ok;
}

// For a request that leaves one end open, or both.
Status scan_pairs(SaState& state, Query& query, const End& from, const End& to, const PathRequest& request) {
    const std::size_t ports = query.topology().end_ports().size();
    const std::size_t aliases_end = ports + state.alias_owners.size();
    const std::size_t names = aliases_end + query.cache().virtual_ports().size();
    const std::size_t destinations = to.port ? 1 : names;
    const std::size_t pairs = (from.port ? 1 : names) * destinations;
    if (pairs > most_paths) return wire::sa_status::no_resources;

    const auto end = [&query, ports, aliases_end, aliases = state.alias_list()](std::size_t number) {
        if (number < ports) return whole_port(query.snapshot(), EndPortId{number});
        if (number >= aliases_end)
            return whole_port(query.snapshot(), *query.cache().virtual_ports()[number - aliases_end]);
        const auto [alias, owner] = (*aliases)[number - ports];
        End found = whole_port(query.snapshot(), query.topology().find_end_port(owner));
        found.gid.guid = alias;
        return found;
    };
    query.scan(pairs, [&query, from, to, request, destinations, end](std::size_t pair) {
        add_paths(query, from.port ? from : end(pair / destinations), to.port ? to : end(pair % destinations), request);
    });
    return Status::ok;
}

// Takes paths one by one, each time the one that shares least with those already taken.
void add_independent_paths(Query& query, std::vector<PathRecord> paths, std::size_t count) {
    absl::flat_hash_map<PortRef, unsigned> uses;
    const auto each_cable = [&](const PathRecord& path, auto visit) {
        const AnyPort from = any_port_at(query.snapshot(), path.source_lid);
        const AnyPort to = any_port_at(query.snapshot(), path.destination_lid);
        if (!from || !to) return;
        follow(query.snapshot(), from.physical, to.physical, routed_lid(query.topology(), to, path.destination_lid),
               [&](const Port& port) { visit(uses[port.peer]); });
    };
    const auto overlap = [&](const PathRecord& path) {
        unsigned total = 0;
        each_cable(path, [&](unsigned used) { total += used; });
        return std::pair(total, path.preference);
    };
    for (; count > 0 && !paths.empty(); --count) {
        const auto best = std::ranges::min_element(paths, {}, overlap);
        each_cable(*best, [](unsigned& used) { ++used; });
        query.add(*best);
        paths.erase(best);
    }
}

Status add_wanted_paths(SaState& state, const Groups& groups, Query& query) {
    const auto asked = query.wanted<PathRecord>();
    if (query.has(mask_of(&PathRecord::raw_traffic)) && asked.raw_traffic) return wire::sa_status::no_records;
    PathRequest request(query, asked);
    request.service_id = query.given(mask_of(&PathRecord::service_id), asked.service_id);

    const auto from = resolve(state, query, query.given(mask_of(&PathRecord::source_gid), asked.source_gid),
                              query.given(mask_of(&PathRecord::source_lid), asked.source_lid), false);
    if (!from) return from.error();

    const auto gid = query.given(mask_of(&PathRecord::destination_gid), asked.destination_gid);
    if (gid && gid->is_multicast()) return add_path_to_group(query, *from, groups.find(*gid), request);
    const auto to =
        resolve(state, query, gid, query.given(mask_of(&PathRecord::destination_lid), asked.destination_lid), true);
    if (!to) return to.error();

    if (!from->port || !to->port) return scan_pairs(state, query, *from, *to, request);
    add_paths(query, *from, *to, request);
    return Status::ok;
}

}  // namespace

Status find_paths(SaState& state, const Groups& groups, Query& query) {
    const Status status = add_wanted_paths(state, groups, query);
    // The paths to an end that does not exist make an empty table.
    return query.method() == wire::Method::get || status == wire::sa_status::no_resources ? status : Status::ok;
}

Result<TracedPath> trace_path(std::shared_ptr<const Snapshot> snapshot, const PathQuestion& question,
                              std::optional<Sl> sl) {
    Request blank;
    blank.bytes.resize(wire::mad_size);
    Query query(std::move(blank), std::make_shared<PathCache>(std::move(snapshot), nullptr), question.source);
    PathRequest request(query, PathRecord{});
    std::tie(request.service_id, request.qos_class, request.pkey, request.sl) =
        std::tie(question.service_id, question.qos_class, question.pkey, sl);
    const Topology& topology = query.topology();
    const End from = whole_port(query.snapshot(), question.source);
    const End to = whole_port(query.snapshot(), question.destination);
    const PathRule rule = path_rule(query.snapshot(), question);

    std::optional<TracedPath> traced;
    for_each_path(query, from, to, request, [&](const PathRecord& path) {
        traced = {path, rule.origin};
        return false;
    });
    if (traced) {
        const Lid there = routed_lid(topology, to.port, traced->record.destination_lid);
        follow(query.snapshot(), from.port.physical, to.port.physical, there, [&](const Port& port) {
            if (port.peer && from.port.physical != to.port.physical) traced->exits.push_back(topology[port.peer].peer);
        });
        return *std::move(traced);
    }
    const auto pkey =
        shared_pkey(query.cache().pkeys(from.port), query.cache().pkeys(to.port), request.pkey, rule.pkeys);
    const bool has_sl = pkey && path_sl(query.snapshot(), from, to, request, rule, *pkey);
    return Diagnostic{
        "E8220",
        fmt::format("there is no path from {} to {}: {}.", name_of(topology, from.port), name_of(topology, to.port),
                    !pkey    ? "they share no partition that may be used, with one of them as a full member"
                    : has_sl ? "no route joins them"
                             : "policy or the routing demands another SL"),
        !pkey    ? "`weft partitions NAME` lists a partition's members."
        : has_sl ? "`weft links --trouble` lists the cables that are down."
                 : "Ask without an SL, to see which."};
}

Status find_multiple_paths(const SaState& state, Query& query) {
    if (!query.has(mask_of(&MultiPathRecord::source_count, &MultiPathRecord::destination_count)))
        return wire::sa_status::insufficient_components;
    const auto asked = query.wanted<MultiPathRecord>();
    const wire::Bytes gids = query.data().subspan(MultiPathRecord::Layout::bytes);
    const std::size_t pairs = asked.source_count * asked.destination_count;
    const std::size_t gid_count = asked.source_count + asked.destination_count;
    if (pairs == 0 || gids.size() < gid_count * sizeof(Gid)) return wire::sa_status::invalid_request;
    if (pairs > most_multiple_pairs) return wire::sa_status::no_resources;
    if (query.has(mask_of(&MultiPathRecord::raw_traffic)) && asked.raw_traffic) return Status::ok;

    PathRequest request(query, asked);
    request.service_id = query.given(mask_of(&MultiPathRecord::service_id_high, &MultiPathRecord::service_id_low),
                                     std::uint64_t{asked.service_id_high} << 56 | asked.service_id_low);
    std::vector<End> ends;
    for (std::size_t i = 0; i < gid_count; ++i) {
        Gid gid;
        wire::read_field(gid, gids.data(), i * 128, 128);
        const auto end = resolve(state, query, gid, std::nullopt, i >= asked.source_count);
        if (!end) return end.error();
        ends.push_back(*end);
    }

    std::vector<PathRecord> paths;
    for (const End& from : std::span(ends).first(asked.source_count))
        for (const End& to : std::span(ends).last(asked.destination_count)) {
            std::size_t left = most_multiple_pairs / pairs;
            for_each_path(query, from, to, request, [&](const PathRecord& path) {
                paths.push_back(path);
                return --left > 0;
            });
        }
    if (request.path_count != SIZE_MAX)
        add_independent_paths(query, std::move(paths), request.path_count);
    else
        for (const PathRecord& path : paths) query.add(path);
    return Status::ok;
}

}  // namespace weft::sa
