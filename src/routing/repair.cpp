#include "routing/repair.hpp"

#include <algorithm>
#include <set>

#include "routing/multicast/backbones.hpp"
#include "routing/repair/within_vls.hpp"

namespace weft {
namespace {

// Hosts that arrive one by one get good routes, but not the engine's pattern. Once this share of all hosts is new, the
// repair asks for the engine to run again.
constexpr double most_hosts_added = 0.02;

// Null if they hold a cycle.
std::shared_ptr<FabricTurns> learn_turns(const Topology& topology, const Lfts& tables,
                                         std::span<const SpanningTree> backbones) {
    auto turns = std::make_shared<FabricTurns>(topology);
    return turns->load(tables, backbones) ? turns : nullptr;
}

// The turns of cables that are held out of routing normally stay, so that routes can leave such a cable and return to
// it without loss. This drops them, for when they stand in the way of a backbone.
void forget_held_out_cables(const Topology& topology, FabricTurns& turns) {
    for (const SwitchId at : topology.switches())
        for (const PortNum port : topology.node_of(at).external_ports())
            if (const ChannelId channel = turns.channel_at(at, port);
                channel && topology[SwitchPort{at, port}].held_out)
                turns.graph().isolate(channel);
}

}  // namespace

// A repair under way, which touches nothing of the Repairer's until it has succeeded.
struct Repairer::Draft {
    Routes routes;
    PortLoads loads;
    std::vector<TableEntry> replaced;
    std::vector<Lid> arrivals;  // LIDs that are new, or on another switch port
    // The cabling for which the tables, backbones and turns are known to be complete, apart from `arrivals`. Only what
    // differs from it need be inspected. If it is null, everything must be.
    const Layout* whole_for = nullptr;
    std::size_t broken = 0;
    bool restored = false;

    void put(const TableEntry& entry, bool is_host) {
        if (is_host) move_load(loads[entry.at], routes.tables[entry.at][entry.lid], entry.port);
        routes.tables[entry.at].amend(entry.lid, entry.port);
    }

    // Notes an entry so that it can be restored. False if the entry is empty.
    bool remember(SwitchId at, Lid lid) {
        const PortNum port = routes.tables[at][lid];
        if (port != no_port) replaced.push_back({at, lid, port});
        return port != no_port;
    }
};

Repairer::Layout::Layout(const SwitchGraph& graph, const Layout& earlier)
    : rows(earlier.rows),
      versions(graph.topology()),
      naming(graph.naming()),
      places(graph.topology().highest_lid().value() + 1),
      is_host(places.size()) {
    rows.resize(graph.switch_slots());
    for (const SwitchId at : rows.ids()) {
        const bool present = graph.topology()[at].present;
        if (versions.same(at, earlier.versions) && present != rows[at]->empty()) continue;
        std::vector<SwitchPort> row(present ? graph.topology().node_of(at).ports.size() : 0);
        for (const ChannelId id : graph.channels(at))
            row[graph[id].port.value()] = {graph[id].to, graph[graph[id].reverse].port};
        rows[at] = Shared(std::move(row));
    }
    for (const Destination& destination : graph.destinations())
        for (const Lid lid : destination.lids()) {
            places[lid] = destination.at;
            is_host[lid] = destination.is_host ? 1 : 0;
        }
}

std::vector<PortNum> Repairer::Layout::lost_ports(SwitchId at, const Layout& later) const {
    std::vector<PortNum> lost;
    const std::span<const SwitchPort> before = far_ends(at), after = later.far_ends(at);
    if (before.data() == after.data()) return lost;
    for (std::size_t port = 0; port < before.size(); ++port)
        if (before[port] && (port >= after.size() || after[port] != before[port])) lost.emplace_back(port);
    return lost;
}

std::vector<std::size_t> Repairer::Layout::cut(std::span<const SpanningTree> backbones, const Layout& later) const {
    std::set<std::size_t> found;
    for (const SwitchId at : rows.ids())
        for (const PortNum port : lost_ports(at, later))
            for (std::size_t index = 0; index < backbones.size(); ++index)
                if (backbones[index][at] == port) found.insert(index);
    return {found.begin(), found.end()};
}

bool Repairer::Layout::exceeds(const Layout& other) const {
    for (const SwitchId at : rows.ids())
        if (!far_ends(at).empty() && (other.far_ends(at).empty() || !lost_ports(at, other).empty())) return true;
    return false;
}

Repairer::Repairer(const Topology& topology, Routes routes) : routes_(std::move(routes)) {
    const SwitchGraph graph(topology);
    layout_ = Layout(graph, {});
    if (routes_.vls->count == 1) {
        if (!routes_.turns) routes_.turns = learn_turns(topology, routes_.tables, routes_.backbones);
        loads_ = count_port_loads(graph, routes_.tables);
    }
    take_as_original();
}

void Repairer::take_as_original() {
    original_layout_ = layout_;
    original_backbones_ = routes_.backbones;
    original_turns_ = routes_.turns;
    replaced_.clear();
}

Result<Repair, Refusal> Repairer::repair(const Topology& topology) {
    const SwitchGraph graph(topology, layout_.naming);
    Layout now(graph, layout_);
    const bool gained = now.exceeds(layout_);
    const bool layered = routes_.vls->count > 1 && routes_.vls->map_choices.empty();
    if (!routes_.turns && !(layered && (gained || layout_.exceeds(now)))) return follow_lids(graph, now);

    if (gained && !now.exceeds(original_layout_))
        if (Result<Repair, Refusal> restored = restore(graph, now)) return restored;

    Draft draft = drop_what_is_gone(graph, now);
    if (!gained) draft.whole_for = &layout_;
    Repair result = mend(graph, now, std::move(draft));
    if (gained) {
        result.needs_rebalance = true;
        take_as_original();
    }
    return result;
}

// For when something lost has returned: goes back to the engine's routes, and then mends the faults that remain.
Result<Repair, Refusal> Repairer::restore(const SwitchGraph& graph, Layout& now) {
    Draft draft = drop_what_is_gone(graph, now);
    restore_originals(now, draft);
    if (!routes_.turns) return mend(graph, now, std::move(draft));

    if (original_turns_) {
        draft.routes.turns = original_turns_;
        draft.whole_for = &original_layout_;
        // A host may have moved to another port of its switch.
        for (const Destination& destination : graph.destinations())
            for (const Lid lid : destination.lids())
                if (draft.routes.tables[destination.at.id][lid] != destination.at.port) draft.arrivals.push_back(lid);
    } else {
        draft.routes.turns = learn_turns(graph.topology(), draft.routes.tables, {});
        if (!draft.routes.turns) return Refusal{"the former routes clash with those added since"};
    }
    return mend(graph, now, std::move(draft));
}

Repair Repairer::mend(const SwitchGraph& graph, Layout& now, Draft draft) {
    if (!draft.routes.turns) return repair_within_vls(graph, now, std::move(draft));
    // The draft has dropped the tables of absent switches, but the last result still shows where routes went through
    // them.
    const Routes former{.tables = (draft.restored ? draft.routes : routes_).tables, .turns = draft.routes.turns};
    const auto turns = std::make_shared<FabricTurns>(*former.turns);
    turns->follow(graph.topology());
    draft.routes.turns = turns;

    const Layout* const base = draft.whole_for;
    std::vector<SpanningTree>& backbones = draft.routes.backbones;
    const auto mend_trees = [&] {
        return base != nullptr ? mend_cut_backbones(graph, *turns, backbones, base->cut(backbones, now))
                               : mend_backbones(graph, *turns, backbones);
    };
    if (!mend_trees()) {
        forget_held_out_cables(graph.topology(), *turns);
        if (!mend_trees()) return repair_within_vls(graph, now, std::move(draft));
    }

    Mender mender(graph, *turns, draft.routes, draft.loads);
    mender.former_routes = &former;
    mender.on_change = [&](const TableEntry& entry) {
        if (entry.port != no_port) draft.replaced.push_back(entry);
    };
    for (const SwitchId at : graph.switches())
        if (const auto lost = (base != nullptr ? *base : layout_).lost_ports(at, now); base == nullptr || !lost.empty())
            mender.inspect(at, lost);
    if (base != nullptr)
        for (const Lid lid : draft.arrivals) mender.inspect(lid);
    mender.mend();
    draft.broken = mender.broken();
    return conclude(graph, now, std::move(draft));
}

// The slower repair, which reads every LFT. It is for several VLs, and for when routes that still work must make room
// for a backbone.
Repair Repairer::repair_within_vls(const SwitchGraph& graph, Layout& now, Draft draft) {
    draft.whole_for = nullptr;
    const Lfts before = draft.routes.tables;
    mend_within_vls(graph, draft.routes);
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

// Removes absent switches' tables, and the routes to LIDs that have left their switch.
Repairer::Draft Repairer::drop_what_is_gone(const SwitchGraph& graph, const Layout& now) const {
    Draft draft{routes_, loads_};
    draft.routes.tables.resize(graph.switch_slots());
    draft.loads.resize(graph.switch_slots());
    std::vector<Lid> departed;
    for (const Lid lid : NumberRange<Lid>(0, std::max(layout_.places.size(), now.places.size()))) {
        const SwitchPort before = layout_.place(lid), after = now.place(lid);
        if (after && after != before) draft.arrivals.push_back(lid);
        if (before && before.id != after.id) departed.push_back(lid);
    }
    for (const SwitchId at : draft.routes.tables.ids()) {
        if (graph.topology()[at].present) {
            for (const Lid lid : departed)
                if (draft.remember(at, lid)) draft.put({at, lid, no_port}, layout_.is_host[lid] != 0);
        } else if (draft.routes.tables[at].block_count() > 0) {
            for (const Lid lid : layout_.places.ids()) draft.remember(at, lid);
            draft.routes.tables[at] = {};
            draft.loads[at].clear();
        }
    }
    return draft;
}

// Puts back each replaced entry, newest first, if its switch is present and its LID is still on the original switch.
void Repairer::restore_originals(const Layout& now, Draft& draft) const {
    std::vector<TableEntry> all = replaced_;
    all.insert(all.end(), draft.replaced.begin(), draft.replaced.end());
    draft.replaced.clear();
    for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
        const SwitchId home = now.place(entry->lid).id;
        if (now.far_ends(entry->at).empty() || !home || home != original_layout_.place(entry->lid).id) {
            draft.replaced.push_back(*entry);
            continue;
        }
        draft.routes.tables[entry->at].reserve(Lid{now.places.size() - 1});
        draft.put(*entry, now.is_host[entry->lid] != 0);
    }
    std::ranges::reverse(draft.replaced);
    draft.routes.backbones = original_backbones_;
    draft.restored = true;
}

Repair Repairer::conclude(const SwitchGraph& graph, Layout& now, Draft draft) {
    if (draft.restored) replaced_.clear();
    replaced_.insert(replaced_.end(), draft.replaced.begin(), draft.replaced.end());

    // When a LID is on a new switch, its present routes become the ones to restore.
    Indexed<Lid, bool> settled(std::max(original_layout_.places.size(), now.places.size()));
    original_layout_.places.resize(settled.size());
    for (const Destination& destination : graph.destinations()) {
        hosts_added_ += destination.is_host && original_layout_.places[destination.lid].id != destination.at.id ? 1 : 0;
        for (const Lid lid : destination.lids())
            settled[lid] = std::exchange(original_layout_.places[lid], destination.at).id != destination.at.id;
    }
    const bool any_settled = std::find(settled.begin(), settled.end(), true) != settled.end();
    if (any_settled) {
        std::erase_if(replaced_, [&](const TableEntry& entry) { return settled.has(entry.lid) && settled[entry.lid]; });
        original_turns_.reset();
    }

    routes_ = std::move(draft.routes);
    loads_ = std::move(draft.loads);
    layout_ = std::move(now);
    if (!original_turns_ && routes_.turns && !original_layout_.exceeds(layout_)) take_as_original();
    const std::size_t hosts = std::ranges::count_if(graph.destinations(), &Destination::is_host);
    return {routes_, draft.broken, draft.restored, hosts_added_ > most_hosts_added * hosts, draft.whole_for != nullptr};
}

// For routes that cannot be mended entry by entry: a new LID copies the routes of an old one on its switch. That adds
// no turn on any VL, since a path's SL depends only on its two switches.
Result<Repair, Refusal> Repairer::follow_lids(const SwitchGraph& graph, Layout& now) {
    if (now.exceeds(layout_) || layout_.exceeds(now))
        return Refusal{routes_.vls->count > 1 ? "the routes use several VLs" : "the routes hold a credit loop"};
    Draft draft = drop_what_is_gone(graph, now);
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
