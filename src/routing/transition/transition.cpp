// Between two drains, packets of every version of the tables may be in the fabric together. So all turns of that time,
// from an old hop into a new one too, must fit one graph without a cycle. Only the turn from a new hop into an old one
// can be avoided by order: write the entry nearer to the destination first.
#include "routing/transition.hpp"

#include <algorithm>
#include <optional>

#include "routing/transition/difference.hpp"
#include "routing/transition/lane_mixing.hpp"
#include "routing/transition/step_aside.hpp"

namespace weft {
namespace {

using Entries = Difference::Entries;

// Rounds that lose no packet, after which whatever is still in the way is blanked. A drain takes about a second.
constexpr int rounds_with_drains = 3, rounds_without_drains = 8;
// While every route works, more are worth their time if they blank nothing.
constexpr int patient_rounds = 10, most_steps_aside = 4;

// The turns that one entry needs, to be added together.
class Needs {
public:
    explicit Needs(FabricTurns& turns) : graph_(turns.graph()) {}

    void turn(ChannelId from, ChannelId to) {
        if (from && to && !graph_.has(from, to)) missing_.push_back({from, to});
    }

    bool grant() {
        const bool granted = missing_.empty() || graph_.try_add_all(missing_);
        missing_.clear();
        return granted;
    }

private:
    TurnGraph& graph_;
    std::vector<TurnGraph::Turn> missing_;
};

// Nothing if they hold a cycle.
std::optional<FabricTurns> turns_of(const Topology& topology, const ForwardingTables& tables, const Routes& wanted) {
    FabricTurns turns(topology);
    turns.add_unchecked(tables);
    for (const SpanningTree& backbone : wanted.backbones) turns.add_unchecked(backbone);
    if (!turns.graph().sort()) return std::nullopt;
    return turns;
}

void need_old_turns(const Entries& lid, SwitchId at, Needs& needs) {
    const ChannelId hop = lid.old_hop(at);
    if (!hop) return;
    needs.turn(hop, lid.old_hop(lid.beyond(hop)));
    lid.for_each_sender(at, [&](SwitchId from) {
        if (!lid.is_changed(from)) needs.turn(lid.old_hop(from), hop);
    });
}

bool is_dead_end(const Entries& lid, SwitchId at) {
    return lid.old_port(at) != no_port && !lid.old_hop(at) && lid.new_hop(at);
}

struct Survey {
    bool fits = true;           // the old and the wanted turns together hold no cycle
    bool has_dead_end = false;  // some old entry leads into a cable that is gone
};

// Extends the wanted turns to those of the present tables, if they fit.
Survey admit_old_turns(Difference& difference, FabricTurns& turns) {
    Needs needs(turns);
    Survey survey;
    difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            if (!survey.fits) return;
            survey.has_dead_end |= is_dead_end(lid, at);
            need_old_turns(lid, at, needs);
            survey.fits = needs.grant();
        }
    });
    return survey;
}

// Moves every entry whose new turns fit among those of the present tables. Returns whether that was all of them.
bool advance_lid(Entries& lid, Needs& needs) {
    bool all = true;
    for (const SwitchId at : lid.changed()) {
        const ChannelId hop = lid.new_hop(at);
        if (!hop) {
            lid.move(at);
            continue;
        }
        const SwitchId next = lid.beyond(hop);
        // A route that works must not move onto one that is not there yet, unless that will never come.
        const bool leads_to_hole = lid.old_hop(at) && lid.old_port(next) == no_port && lid.is_changed(next);
        if (leads_to_hole && !lid.is_moving(next)) {
            all = false;
            continue;
        }
        needs.turn(hop, lid.is_moving(next) ? lid.new_hop(next) : lid.old_hop(next));
        lid.for_each_sender(at, [&](SwitchId from) { needs.turn(lid.old_hop(from), hop); });
        if (!needs.grant()) {
            all = false;
            continue;
        }
        needs.turn(hop, lid.old_hop(next));
        const bool in_any_order = needs.grant() && !leads_to_hole;
        lid.move(at, in_any_order ? SwitchId{} : next);
    }
    return all;
}

Transition advance(Difference& difference, FabricTurns& turns) {
    Needs needs(turns);
    return difference.step([&](Entries& lid) { advance_lid(lid, needs); });
}

// After this and a drain, advance() moves everything, given the same turns. They must hold the wanted ones.
Transition blank_what_is_in_the_way(Difference& difference, FabricTurns& turns) {
    Needs needs(turns);
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            const ChannelId hop = lid.old_hop(at);
            if (!hop) continue;
            need_old_turns(lid, at, needs);
            needs.turn(hop, lid.new_hop(lid.beyond(hop)));
            if (!needs.grant()) lid.blank(at);
        }
    });
}

// A packet that has taken one new hop then takes only new ones, so there is no forwarding loop.
void move_one_outward(Entries& lid, SwitchId at) {
    ChannelId hop = lid.new_hop(at);
    while (hop && !lid.is_changed(lid.beyond(hop))) hop = lid.new_hop(lid.beyond(hop));
    lid.move(at, hop ? lid.beyond(hop) : SwitchId{});
}

void move_outward(Entries& lid) {
    for (const SwitchId at : lid.changed()) move_one_outward(lid, at);
}

Transition blank_every_old_hop(Difference& difference) {
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed())
            if (lid.old_hop(at)) lid.blank(at);
    });
}

void append(Transition& all, Transition more) { std::ranges::move(more, std::back_inserter(all)); }

void drain(Transition& waves) {
    if (!waves.empty()) waves.back().then_drain = true;
}

bool is_host_lid(const Topology& topology, Lid lid) {
    const EndPortId owner = topology.owner_of(lid);
    return owner && topology.is_host(owner);
}

// `others`, with the entries of `hosts` for the LIDs of hosts.
ForwardingTables with_host_routes(const Topology& topology, const ForwardingTables& hosts, ForwardingTables others) {
    others.resize(hosts.size());
    for (const Lid lid : NumberRange<Lid>(1, topology.highest_lid().value() + 1))
        if (is_host_lid(topology, lid))
            for (const SwitchId at : hosts.ids())
                if (others[at][lid] != hosts[at][lid]) others[at].set(lid, hosts[at][lid]);
    return others;
}

// Routes to switches wait for those to hosts, lest they take up turns that these need.
Transition advance_hosts_first(const Topology& topology, Difference& difference, FabricTurns& turns) {
    Needs needs(turns);
    bool all_hosts = true;
    Transition waves = difference.step([&](Entries& lid) {
        if (is_host_lid(topology, lid.lid())) all_hosts &= advance_lid(lid, needs);
    });
    if (!all_hosts && !waves.empty()) return waves;
    append(waves, difference.step([&](Entries& lid) {
        if (!is_host_lid(topology, lid.lid())) advance_lid(lid, needs);
    }));
    return waves;
}

// One round that loses no packet. It is empty if nothing can move.
Transition lossless_round(const Topology& topology, Difference& difference, const FabricTurns& cabling,
                          const Routes& wanted) {
    const ForwardingTables present = difference.present_tables();
    if (wanted.lanes->count == 1) {
        std::optional<FabricTurns> turns = turns_of(topology, present, wanted);
        return turns ? advance_hosts_first(topology, difference, *turns) : Transition{};
    }
    const std::optional<ForwardingTables> next = next_tables_on_lanes(topology, cabling, present, wanted);
    if (!next) return {};
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed())
            if ((*next)[at][lid.lid()] != lid.old_port(at)) move_one_outward(lid, at);
    });
}

Transition lossless_rounds(const Topology& topology, Difference& difference, const FabricTurns& cabling,
                           const Routes& wanted) {
    Transition waves;
    for (int round = 0; round < patient_rounds && !difference.empty(); ++round) {
        Transition more = lossless_round(topology, difference, cabling, wanted);
        if (more.empty()) break;
        drain(waves);
        append(waves, std::move(more));
    }
    return waves;
}

// Goes on toward `wanted` from where the way has led so far. Returns whether it gets there.
bool go_on(const Topology& topology, const FabricTurns& cabling, const Routes& wanted, Approach& way) {
    Difference difference(topology, cabling, way.reached.tables, wanted.tables);
    if (Transition more = lossless_rounds(topology, difference, cabling, wanted); !more.empty()) {
        drain(way.waves);
        append(way.waves, std::move(more));
    }
    way.reached.tables = difference.present_tables();
    return difference.empty();
}

enum class RouteScope : std::uint8_t { all_routes, routes_to_hosts };

// False if the detours do not lead there either.
bool go_by_detours(const Topology& topology, const FabricTurns& cabling, const Routes& wanted, RouteScope scope,
                   Approach& way) {
    const auto aimed_at = [&](ForwardingTables others) {
        Routes routes = wanted;
        if (scope == RouteScope::routes_to_hosts)
            routes.tables = with_host_routes(topology, wanted.tables, std::move(others));
        return routes;
    };
    const std::optional<FabricTurns> wanted_turns = turns_of(topology, aimed_at({}).tables, wanted);
    for (int step = 0; !go_on(topology, cabling, aimed_at(way.reached.tables), way); ++step) {
        std::optional<FabricTurns> present_turns = turns_of(topology, way.reached.tables, wanted);
        if (!wanted_turns || !present_turns || step == most_steps_aside ||
            std::ranges::count_if(way.waves, &Wave::then_drain) >= patient_rounds)
            return false;
        Routes aside = way.reached;
        aside.tables = step_aside(topology, way.reached.tables, *std::move(present_turns), *wanted_turns);
        if (aside.tables == way.reached.tables) return false;
        go_on(topology, cabling, aside, way);
    }
    return true;
}

// Nothing if traffic is being lost, which must not wait, or if some entry cannot move.
std::optional<Transition> with_patience(const Topology& topology, const ForwardingTables& installed,
                                        const FabricTurns& cabling, const Routes& wanted) {
    bool any_dead_end = false;
    Difference(topology, cabling, installed, wanted.tables).step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) any_dead_end |= is_dead_end(lid, at);
    });
    if (any_dead_end) return std::nullopt;
    Approach way = approach(topology, installed, wanted);
    if (!way.arrived) return std::nullopt;
    return std::move(way.waves);
}

// Each round borrows `wanted_turns`, since a copy would take longer than most rounds do.
Transition on_one_lane(const Topology& topology, Difference& difference, FabricTurns& wanted_turns,
                       const Routes& wanted) {
    Transition waves;
    // While traffic is being lost, and the old and new turns fit together, rounds do not wait. Every moment's tables
    // are still safe. Only packets that were on their way across a whole round could close a cycle; no more follow
    // them, and the switches drop them in the time that a drain would have taken.
    bool in_haste = false;
    for (int round = 0; round < (in_haste ? rounds_without_drains : rounds_with_drains); ++round) {
        const std::size_t mark = wanted_turns.graph().begin_trial();
        const Survey survey = admit_old_turns(difference, wanted_turns);
        in_haste = survey.fits && (in_haste || (round == 0 && survey.has_dead_end));
        if (!in_haste) drain(waves);
        const std::size_t before = waves.size();
        // Tables that can deadlock as they are get nothing added.
        if (survey.fits)
            append(waves, advance(difference, wanted_turns));
        else if (auto present_turns = turns_of(topology, difference.present_tables(), wanted))
            append(waves, advance(difference, *present_turns));
        if (difference.empty()) return waves;
        wanted_turns.graph().undo_trial(mark);
        if (waves.size() == before) break;
    }
    append(waves, blank_what_is_in_the_way(difference, wanted_turns));
    if (!in_haste) drain(waves);
    append(waves, advance(difference, wanted_turns));
    return waves;
}

Transition on_several_lanes(const Topology& topology, Difference& difference, const FabricTurns& cabling,
                            const Routes& wanted) {
    if (lanes_bear_mixing(topology, cabling, difference.present_tables(), wanted)) return difference.step(move_outward);
    Transition waves = blank_every_old_hop(difference);
    if (!difference.empty()) drain(waves);
    return waves;
}

}  // namespace

bool replaces_a_hop(const Topology& topology, const ForwardingTables& installed, const ForwardingTables& wanted) {
    for (const SwitchId at : wanted.ids()) {
        if (!installed.has(at) || installed[at].block_count() == 0) continue;
        for (const std::size_t index : installed[at].differing_blocks(wanted[at])) {
            const ForwardingTable::Block before = installed[at].block(index), after = wanted[at].block(index);
            for (std::size_t offset = 0; offset < before.size(); ++offset)
                if (before[offset] != after[offset] && topology.node_of(at).ports.has(before[offset]) &&
                    topology.far_switch({at, before[offset]}))
                    return true;
        }
    }
    return false;
}

Transition plan_transition(const Topology& topology, const ForwardingTables& installed, const Routes& wanted) {
    if (!replaces_a_hop(topology, installed, wanted.tables)) return {};

    const bool one_lane = wanted.lanes->count == 1;
    std::optional<FabricTurns> safe_turns;
    if (one_lane) safe_turns = wanted.turns ? *wanted.turns : turns_of(topology, wanted.tables, wanted);
    const bool is_safe = safe_turns.has_value();
    FabricTurns turns = is_safe ? *std::move(safe_turns) : FabricTurns(topology);
    turns.follow(topology);

    Difference difference(topology, turns, installed, wanted.tables);
    // Where credit loops have been allowed, only forwarding loops are left to avoid.
    Transition waves = is_safe    ? on_one_lane(topology, difference, turns, wanted)
                       : one_lane ? difference.step(move_outward)
                                  : on_several_lanes(topology, difference, turns, wanted);
    if (std::ranges::any_of(waves, &Wave::blanks))
        if (auto lossless = with_patience(topology, installed, turns, wanted)) waves = *std::move(lossless);
    // What is left after the last wave is written in any order anyway.
    if (!waves.empty() && !waves.back().then_drain) waves.pop_back();
    return waves;
}

Approach approach(const Topology& topology, const ForwardingTables& from, const Routes& wanted) {
    const FabricTurns cabling(topology);
    Approach start{.reached = wanted};
    start.reached.tables = from;
    start.reached.turns.reset();

    Approach straight = start;
    straight.arrived = go_on(topology, cabling, wanted, straight);
    if (straight.arrived || wanted.lanes->count > 1) return straight;

    Approach way = straight;
    way.arrived = go_by_detours(topology, cabling, wanted, RouteScope::all_routes, way);
    if (way.arrived) return way;
    // Bandwidth comes from the routes to hosts, and those to switches may stay wherever they are safe.
    return go_by_detours(topology, cabling, wanted, RouteScope::routes_to_hosts, start) ? start : straight;
}

Wave last_wave(const Topology& topology, ForwardingTables installed, const Transition& waves,
               const ForwardingTables& wanted) {
    installed.resize(wanted.size());
    for (const Wave& wave : waves)
        for (const BlockWrite& write : wave.writes) installed[write.at].amend_block(write.index, write.ports);
    Wave last;
    for (const SwitchId at : wanted.ids()) {
        if (!topology[at].present) continue;
        for (const std::size_t index : installed[at].differing_blocks(wanted[at]))
            last.writes.push_back({at, static_cast<std::uint16_t>(index), wanted[at].block(index)});
    }
    return last;
}

}  // namespace weft
