#include "routing/repair.hpp"

#include <algorithm>

#include "routing/backbones.hpp"
#include "routing/general/lane_repair.hpp"

namespace weft {
namespace {

// Hosts that arrive one by one get good routes, but not the engine's pattern.
constexpr double most_hosts_added = 0.02;

// Null if they hold a cycle.
std::shared_ptr<FabricTurns> learn_turns(const Topology& topology, const ForwardingTables& tables,
                                         std::span<const SpanningTree> backbones) {
    auto turns = std::make_shared<FabricTurns>(topology);
    turns->add_unchecked(tables);
    for (const SpanningTree& backbone : backbones) turns->add_unchecked(backbone);
    return turns->graph().sort() ? turns : nullptr;
}

}  // namespace

// A repair under way, which touches nothing of the Repairer's until it has succeeded.
struct Repairer::Draft {
    Routes routes;
    PortLoads loads;
    std::vector<TableEntry> replaced;
    std::size_t broken = 0;
    bool restored = false;

    void erase(SwitchId at, Lid lid) {
        if (routes.tables[at][lid] == no_port) return;
        replaced.push_back({at, lid, routes.tables[at][lid]});
        routes.tables[at].set(lid, no_port);
        loads[at].clear();
    }
};

Repairer::Layout::Layout(const SwitchGraph& graph)
    : far_ends(graph.switch_slots()), places(graph.topology().highest_lid().value() + 1) {
    for (const SwitchId at : graph.switches()) {
        far_ends[at].resize(graph.topology().node_of(at).ports.size());
        for (const ChannelId id : graph.channels(at))
            far_ends[at][graph[id].port.value()] = {graph[id].to, graph[graph[id].reverse].port};
    }
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) places[lid] = destination.at;
}

std::vector<PortNum> Repairer::Layout::lost_ports(SwitchId at, const Layout& later) const {
    std::vector<PortNum> lost;
    if (!far_ends.has(at)) return lost;
    const std::span<const SwitchPort> after =
        later.far_ends.has(at) ? later.far_ends[at] : std::span<const SwitchPort>{};
    for (std::size_t port = 0; port < far_ends[at].size(); ++port)
        if (far_ends[at][port] && (port >= after.size() || after[port] != far_ends[at][port])) lost.emplace_back(port);
    return lost;
}

bool Repairer::Layout::exceeds(const Layout& other) const {
    for (const SwitchId at : far_ends.ids()) {
        if (far_ends[at].empty()) continue;
        if (!other.far_ends.has(at) || other.far_ends[at].empty() || !lost_ports(at, other).empty()) return true;
    }
    return false;
}

Repairer::Repairer(const Topology& topology, Routes routes) : routes_(std::move(routes)) {
    const SwitchGraph graph(topology);
    layout_ = original_layout_ = Layout(graph);
    original_backbones_ = routes_.backbones;
    if (routes_.lanes->count > 1) return;
    if (!routes_.turns) routes_.turns = learn_turns(topology, routes_.tables, routes_.backbones);
    loads_ = count_port_loads(graph, routes_.tables);
}

Result<Repair, Refusal> Repairer::repair(const Topology& topology) {
    const SwitchGraph graph(topology);
    const Layout now(graph);
    const bool gained = now.exceeds(layout_);
    const bool layered = routes_.lanes->count > 1 && routes_.lanes->map_choices.empty();
    if (!routes_.turns && !(layered && (gained || layout_.exceeds(now)))) return follow_lids(graph, now);

    if (gained && !now.exceeds(original_layout_))
        if (Result<Repair, Refusal> restored = repair(graph, now, true)) return restored;

    Result<Repair, Refusal> result = repair(graph, now, false);
    if (result && gained) {
        result->needs_rebalance = true;
        original_layout_ = now;
        original_backbones_ = routes_.backbones;
        replaced_.clear();
    }
    return result;
}

Result<Repair, Refusal> Repairer::repair(const SwitchGraph& graph, const Layout& now, bool restore) {
    Draft draft{routes_, loads_};
    draft.routes.tables.resize(graph.switch_slots());
    draft.loads.resize(graph.switch_slots());
    const bool gained = now.exceeds(layout_);
    const bool has_holes = drop_what_is_gone(graph, now, draft) || gained;

    if (restore) restore_originals(now, draft);
    if (!routes_.turns) return repair_within_lanes(graph, now, std::move(draft));

    std::shared_ptr<FabricTurns> turns;
    if (restore) {
        turns = learn_turns(graph.topology(), draft.routes.tables, {});
        if (!turns) return Refusal{"the former routes clash with those added since"};
    } else {
        turns = std::make_shared<FabricTurns>(*routes_.turns);
        turns->follow(graph.topology());
    }
    if ((gained || cuts_a_backbone(now)) && !mend_backbones(graph, *turns, draft.routes.backbones))
        return repair_within_lanes(graph, now, std::move(draft));

    Mender mender(graph, *turns, draft.routes, draft.loads);
    mender.on_change = [&](const TableEntry& entry) {
        if (entry.port != no_port) draft.replaced.push_back(entry);
    };
    for (const SwitchId at : graph.switches())
        if (const std::vector<PortNum> lost = layout_.lost_ports(at, now); has_holes || !lost.empty())
            mender.inspect(at, lost);
    mender.mend();
    draft.routes.turns = std::move(turns);
    if (restore) draft.loads = count_port_loads(graph, draft.routes.tables);

    draft.broken = mender.broken();
    return conclude(graph, now, std::move(draft));
}

// The slower way, for several lanes, and for when routes that still work must make room for a backbone.
Repair Repairer::repair_within_lanes(const SwitchGraph& graph, const Layout& now, Draft draft) {
    const ForwardingTables before = draft.routes.tables;
    mend_within_lanes(graph, draft.routes);
    for (const SwitchId at : graph.switches())
        for (const Lid lid : now.places.ids())
            if (const PortNum port = before[at][lid]; port != no_port && port != draft.routes.tables[at][lid]) {
                draft.replaced.push_back({at, lid, port});
                ++draft.broken;
            }
    if (routes_.turns) {
        draft.routes.turns = learn_turns(graph.topology(), draft.routes.tables, draft.routes.backbones);
        draft.loads = count_port_loads(graph, draft.routes.tables);
    }
    return conclude(graph, now, std::move(draft));
}

bool Repairer::cuts_a_backbone(const Layout& now) const {
    for (const SwitchId at : layout_.far_ends.ids())
        for (const PortNum port : layout_.lost_ports(at, now))
            if (std::ranges::any_of(routes_.backbones, [&](const SpanningTree& tree) { return tree[at] == port; }))
                return true;
    return false;
}

// Removes absent switches' tables, and the routes to LIDs that have left their switch. True if some LID needs routes.
bool Repairer::drop_what_is_gone(const SwitchGraph& graph, const Layout& now, Draft& draft) const {
    bool arrivals = false;
    std::vector<Lid> departed;
    for (const Lid lid : NumberRange<Lid>(0, std::max(layout_.places.size(), now.places.size()))) {
        const SwitchPort before = layout_.place(lid), after = now.place(lid);
        arrivals = arrivals || (after && after != before);
        if (before && before.id != after.id) departed.push_back(lid);
    }
    for (const SwitchId at : draft.routes.tables.ids()) {
        for (const Lid lid : departed) draft.erase(at, lid);
        if (graph.topology()[at].present || draft.routes.tables[at].block_count() == 0) continue;
        for (const Lid lid : layout_.places.ids()) draft.erase(at, lid);
        draft.routes.tables[at] = {};
    }
    return arrivals;
}

// Puts back every entry that can be; what is still broken is then mended afresh.
void Repairer::restore_originals(const Layout& now, Draft& draft) const {
    std::vector<TableEntry> all = replaced_;
    all.insert(all.end(), draft.replaced.begin(), draft.replaced.end());
    draft.replaced.clear();
    for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
        if (now.far_ends[entry->at].empty() || now.place(entry->lid).id != original_layout_.place(entry->lid).id) {
            draft.replaced.push_back(*entry);
            continue;
        }
        draft.routes.tables[entry->at].reserve(Lid{now.places.size() - 1});
        draft.routes.tables[entry->at].set(entry->lid, entry->port);
    }
    std::ranges::reverse(draft.replaced);
    draft.loads.assign(draft.loads.size(), {});
    draft.routes.backbones = original_backbones_;
    draft.restored = true;
}

Repair Repairer::conclude(const SwitchGraph& graph, const Layout& now, Draft draft) {
    if (draft.restored) replaced_.clear();
    replaced_.insert(replaced_.end(), draft.replaced.begin(), draft.replaced.end());

    // The first routes to a LID at a new switch count as its originals.
    Indexed<Lid, bool> settled(std::max(original_layout_.places.size(), now.places.size()));
    original_layout_.places.resize(settled.size());
    for (const Destination& destination : graph.destinations()) {
        hosts_added_ += destination.is_host && original_layout_.places[destination.lid].id != destination.at.id ? 1 : 0;
        for (const Lid lid : destination.lids())
            settled[lid] = std::exchange(original_layout_.places[lid], destination.at).id != destination.at.id;
    }
    std::erase_if(replaced_, [&](const TableEntry& entry) { return settled.has(entry.lid) && settled[entry.lid]; });

    routes_ = std::move(draft.routes);
    loads_ = std::move(draft.loads);
    layout_ = now;
    const std::size_t hosts = std::ranges::count_if(graph.destinations(), &Destination::is_host);
    return {routes_, draft.broken, draft.restored, hosts_added_ > most_hosts_added * hosts};
}

// A new LID takes the routes of an old one on its switch. That adds no turn on any lane, since SLs go by switch.
Result<Repair, Refusal> Repairer::follow_lids(const SwitchGraph& graph, const Layout& now) {
    if (now.exceeds(layout_) || layout_.exceeds(now))
        return Refusal{routes_.lanes->count > 1 ? "the routes use several lanes" : "the routes hold a credit loop"};
    Draft draft{routes_, PortLoads(graph.switch_slots())};
    drop_what_is_gone(graph, now, draft);
    for (const SwitchId home : graph.switches()) {
        std::vector<Lid> models, arrivals;
        for (const Destination& destination : graph.destinations(home)) {
            for (const Lid lid : destination.lids()) {
                (layout_.place(lid).id == home ? models : arrivals).push_back(lid);
                draft.routes.tables[home].set(lid, destination.at.port);
            }
        }
        if (models.empty() && !arrivals.empty()) return Refusal{"a switch has only new LIDs"};
        for (const Lid lid : arrivals)
            for (const SwitchId at : graph.switches())
                if (at != home)
                    draft.routes.tables[at].set(lid, routes_.tables[at][models[lid.value() % models.size()]]);
    }
    draft.replaced.clear();
    return conclude(graph, now, std::move(draft));
}

}  // namespace weft
