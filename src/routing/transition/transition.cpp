// Between two waits, packets that were routed by any version of the tables may be in the fabric together. So all turns
// of that time must fit one graph without a cycle: the old ones, the new ones, and those from an old hop into a new
// one. Only the turn from a new hop into an old one can be avoided, by writing the entry nearer to the destination
// first.
//
// The plan goes in rounds. A round moves every entry whose new turns fit that graph. After a wait, the turns of the
// routes that moved are out of use, which makes room for the next round.
#include "routing/transition/transition.hpp"

#include <optional>
#include <utility>

#include "routing/transition/difference.hpp"
#include "routing/transition/temporary_detours.hpp"
#include "routing/transition/vl_mixing.hpp"

namespace weft {
namespace {

using Entries = LftDifference::Entries;

// How many lossless rounds are tried before the entries that still conflict are blanked. A wait takes about a second,
// so fewer are tried if they need waits.
constexpr int rounds_with_waits = 3, rounds_without_waits = 8;
// While every route works there is no hurry, so more rounds are allowed if they avoid all blanking.
constexpr int most_lossless_rounds = 10, most_detour_rounds = 4;

// The turns that one entry needs, to be added together.
class NeededTurns {
public:
    explicit NeededTurns(FabricTurns& turns) : graph_(turns.graph()) {}

    void turn(ChannelId from, ChannelId to) {
        if (from && to && !graph_.has(from, to)) missing_.push_back({from, to});
    }

    bool try_add() {
        const bool added = missing_.empty() || graph_.try_add_all(missing_);
        missing_.clear();
        return added;
    }

private:
    TurnGraph& graph_;
    std::vector<TurnGraph::Turn> missing_;
};

// Nothing if they hold a cycle.
std::optional<FabricTurns> turns_of(const Topology& topology, const Lfts& tables, const Routes& wanted) {
    FabricTurns turns(topology);
    if (!turns.load(tables, wanted.backbones)) return std::nullopt;
    return turns;
}

// Asks for the turns into and out of a switch's old hop. A sender that changes too asks for its own.
void need_old_turns(const Entries& lid, SwitchId at, NeededTurns& needs) {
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

struct OldTurns {
    bool fits = true;           // the old and the wanted turns together hold no cycle
    bool has_dead_end = false;  // some old entry leads into a cable that is gone
};

// Adds the turns of the present tables to the wanted `turns`, as long as they fit.
OldTurns admit_old_turns(LftDifference& difference, FabricTurns& turns) {
    NeededTurns needs(turns);
    OldTurns old_turns;
    difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            if (!old_turns.fits) return;
            old_turns.has_dead_end |= is_dead_end(lid, at);
            need_old_turns(lid, at, needs);
            old_turns.fits = needs.try_add();
        }
    });
    return old_turns;
}

// Moves each entry of one LID whose new turns fit the graph. Returns whether all of them moved.
bool advance_lid(Entries& lid, NeededTurns& needs) {
    bool all = true;
    for (const SwitchId at : lid.changed()) {
        const ChannelId hop = lid.new_hop(at);
        if (!hop) {
            lid.move(at);
            continue;
        }
        const SwitchId next = lid.beyond(hop);
        // A route that works must not move onto a switch whose entry is still empty, unless that entry is to stay
        // empty.
        const bool leads_to_hole = lid.old_hop(at) && lid.old_port(next) == no_port && lid.is_changed(next);
        if (leads_to_hole && !lid.is_moving(next)) {
            all = false;
            continue;
        }
        needs.turn(hop, lid.is_moving(next) ? lid.new_hop(next) : lid.old_hop(next));
        lid.for_each_sender(at, [&](SwitchId from) { needs.turn(lid.old_hop(from), hop); });
        if (!needs.try_add()) {
            all = false;
            continue;
        }
        // If the turn into the next switch's old hop fits too, the two may be written in any order. If not, that switch
        // goes first.
        needs.turn(hop, lid.old_hop(next));
        const bool in_any_order = needs.try_add() && !leads_to_hole;
        lid.move(at, in_any_order ? SwitchId{} : next);
    }
    return all;
}

Transition advance(LftDifference& difference, FabricTurns& turns) {
    NeededTurns needs(turns);
    return difference.step([&](Entries& lid) { advance_lid(lid, needs); });
}

// Blanks each old entry whose turns do not fit `turns`, which must hold the wanted ones. After this and a wait,
// advance() can move every entry, given the same `turns`.
Transition blank_conflicts(LftDifference& difference, FabricTurns& turns) {
    NeededTurns needs(turns);
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            const ChannelId hop = lid.old_hop(at);
            if (!hop) continue;
            need_old_turns(lid, at, needs);
            needs.turn(hop, lid.new_hop(lid.beyond(hop)));
            if (!needs.try_add()) lid.blank(at);
        }
    });
}

// Writes an entry after the next changed one on its new route, that is from the destination outward. A packet that has
// taken one new hop then takes only new ones, so there is no forwarding loop.
void move_one_outward(Entries& lid, SwitchId at) {
    ChannelId hop = lid.new_hop(at);
    while (hop && !lid.is_changed(lid.beyond(hop))) hop = lid.new_hop(lid.beyond(hop));
    lid.move(at, hop ? lid.beyond(hop) : SwitchId{});
}

void move_outward(Entries& lid) {
    for (const SwitchId at : lid.changed()) move_one_outward(lid, at);
}

Transition blank_every_old_hop(LftDifference& difference) {
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed())
            if (lid.old_hop(at)) lid.blank(at);
    });
}

void append(Transition& all, Transition more) { std::ranges::move(more, std::back_inserter(all)); }

void wait_after(Transition& waves) {
    if (!waves.empty()) waves.back().then_wait = true;
}

bool is_host_lid(const Topology& topology, Lid lid) {
    const EndPortId owner = topology.owner_of(lid);
    return owner && topology.is_host(owner);
}

// Tables with the entries of `hosts` for hosts' LIDs, and those of `others` for the rest.
Lfts with_host_routes(const Topology& topology, const Lfts& hosts, Lfts others) {
    others.resize(hosts.size());
    for (const Lid lid : NumberRange<Lid>(1, topology.highest_lid().value() + 1))
        if (is_host_lid(topology, lid))
            for (const SwitchId at : hosts.ids())
                if (others[at][lid] != hosts[at][lid]) others[at].set(lid, hosts[at][lid]);
    return others;
}

// Routes to hosts move first, so that routes to switches do not use up turns that they need.
Transition advance_hosts_first(const Topology& topology, LftDifference& difference, FabricTurns& turns) {
    NeededTurns needs(turns);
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
Transition lossless_round(const Topology& topology, LftDifference& difference, const FabricTurns& cabling,
                          const Routes& wanted) {
    const Lfts present = difference.present_tables();
    if (wanted.vls->count == 1) {
        std::optional<FabricTurns> turns = turns_of(topology, present, wanted);
        return turns ? advance_hosts_first(topology, difference, *turns) : Transition{};
    }
    const std::optional<Lfts> next = next_tables_on_vls(topology, cabling, present, wanted);
    if (!next) return {};
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed())
            if ((*next)[at][lid.lid()] != lid.old_port(at)) move_one_outward(lid, at);
    });
}

Transition lossless_rounds(const Topology& topology, LftDifference& difference, const FabricTurns& cabling,
                           const Routes& wanted) {
    Transition waves;
    for (int round = 0; round < most_lossless_rounds && !difference.empty(); ++round) {
        Transition more = lossless_round(topology, difference, cabling, wanted);
        if (more.empty()) break;
        wait_after(waves);
        append(waves, std::move(more));
    }
    return waves;
}

// Adds lossless rounds toward `wanted` to `way`. Returns whether they get there.
bool continue_toward(const Topology& topology, const FabricTurns& cabling, const Routes& wanted, Approach& way) {
    LftDifference difference(topology, cabling, way.reached.tables, wanted.tables);
    if (Transition more = lossless_rounds(topology, difference, cabling, wanted); !more.empty()) {
        wait_after(way.waves);
        append(way.waves, std::move(more));
    }
    way.reached.tables = difference.present_tables();
    return difference.empty();
}

enum class RouteScope : std::uint8_t { all_routes, routes_to_hosts };

// As continue_toward(), but whenever no entry can move it puts some routes on temporary detours. False if that does not
// get there either.
bool continue_by_detours(const Topology& topology, const FabricTurns& cabling, const Routes& wanted, RouteScope scope,
                         Approach& way) {
    const auto aimed_at = [&](Lfts others) {
        Routes routes = wanted;
        if (scope == RouteScope::routes_to_hosts)
            routes.tables = with_host_routes(topology, wanted.tables, std::move(others));
        return routes;
    };
    const std::optional<FabricTurns> wanted_turns = turns_of(topology, aimed_at({}).tables, wanted);
    for (int step = 0; !continue_toward(topology, cabling, aimed_at(way.reached.tables), way); ++step) {
        std::optional<FabricTurns> present_turns = turns_of(topology, way.reached.tables, wanted);
        if (!wanted_turns || !present_turns || step == most_detour_rounds ||
            std::cmp_greater_equal(count_waits(way.waves), most_lossless_rounds))
            return false;
        Routes detoured = way.reached;
        detoured.tables =
            with_temporary_detours(topology, way.reached.tables, *std::move(present_turns), *wanted_turns);
        if (detoured.tables == way.reached.tables) return false;
        continue_toward(topology, cabling, detoured, way);
    }
    return true;
}

// A transition that blanks nothing, however many waits it takes. Nothing if some entry cannot move, or if routes are
// broken now: a repair must not wait.
std::optional<Transition> lossless_transition(const Topology& topology, const Lfts& installed,
                                              const FabricTurns& cabling, const Routes& wanted) {
    bool any_dead_end = false;
    LftDifference(topology, cabling, installed, wanted.tables).step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) any_dead_end |= is_dead_end(lid, at);
    });
    if (any_dead_end) return std::nullopt;
    Approach way = approach(topology, installed, wanted);
    if (!way.arrived) return std::nullopt;
    return std::move(way.waves);
}

// Each round adds to `wanted_turns` in a trial and then undoes it, since a copy would take longer than most rounds do.
Transition on_one_vl(const Topology& topology, LftDifference& difference, FabricTurns& wanted_turns,
                     const Routes& wanted) {
    Transition waves;
    // A repair is urgent, since traffic is being lost. If the old and new turns fit together, its rounds then do not
    // wait. The tables of each moment are still safe. Only packets that stay in flight across a whole round could close
    // a cycle. No more follow them, and the switches drop them within the time that a wait would have taken.
    bool is_urgent = false;
    for (int round = 0; round < (is_urgent ? rounds_without_waits : rounds_with_waits); ++round) {
        const std::size_t mark = wanted_turns.graph().begin_trial();
        const OldTurns old_turns = admit_old_turns(difference, wanted_turns);
        is_urgent = old_turns.fits && (is_urgent || (round == 0 && old_turns.has_dead_end));
        if (!is_urgent) wait_after(waves);
        const std::size_t before = waves.size();
        // If old and wanted turns do not fit together, new turns are tested against the present tables alone. If those
        // hold a credit loop themselves, nothing moves.
        if (old_turns.fits)
            append(waves, advance(difference, wanted_turns));
        else if (auto present_turns = turns_of(topology, difference.present_tables(), wanted))
            append(waves, advance(difference, *present_turns));
        if (difference.empty()) return waves;
        wanted_turns.graph().undo_trial(mark);
        if (waves.size() == before) break;
    }
    append(waves, blank_conflicts(difference, wanted_turns));
    if (!is_urgent) wait_after(waves);
    append(waves, advance(difference, wanted_turns));
    return waves;
}

Transition on_several_vls(const Topology& topology, LftDifference& difference, const FabricTurns& cabling,
                          const Routes& wanted) {
    if (is_mix_safe_on_vls(topology, cabling, difference.present_tables(), wanted))
        return difference.step(move_outward);
    Transition waves = blank_every_old_hop(difference);
    if (!difference.empty()) wait_after(waves);
    return waves;
}

}  // namespace

bool replaces_a_hop(const Topology& topology, const Lfts& installed, const Lfts& wanted) {
    for (const SwitchId at : wanted.ids()) {
        if (!installed.has(at) || installed[at].block_count() == 0) continue;
        for (const std::size_t index : installed[at].differing_blocks(wanted[at])) {
            const Lft::Block before = installed[at].block(index), after = wanted[at].block(index);
            for (std::size_t offset = 0; offset < before.size(); ++offset)
                if (before[offset] != after[offset] && topology.node_of(at).ports.has(before[offset]) &&
                    topology.far_switch({at, before[offset]}))
                    return true;
        }
    }
    return false;
}

Transition plan_transition(const Topology& topology, const Lfts& installed, const Routes& wanted) {
    if (!replaces_a_hop(topology, installed, wanted.tables)) return {};

    const bool one_vl = wanted.vls->count == 1;
    std::optional<FabricTurns> safe_turns;
    if (one_vl) safe_turns = wanted.turns ? *wanted.turns : turns_of(topology, wanted.tables, wanted);
    const bool is_safe = safe_turns.has_value();
    FabricTurns turns = is_safe ? *std::move(safe_turns) : FabricTurns(topology);
    turns.follow(topology);

    LftDifference difference(topology, turns, installed, wanted.tables);
    // Where credit loops have been allowed, only forwarding loops are left to avoid.
    Transition waves = is_safe  ? on_one_vl(topology, difference, turns, wanted)
                       : one_vl ? difference.step(move_outward)
                                : on_several_vls(topology, difference, turns, wanted);
    if (blanks(waves))
        if (auto lossless = lossless_transition(topology, installed, turns, wanted)) waves = *std::move(lossless);
    // What is left after the last wave is written in any order anyway.
    if (!waves.empty() && !waves.back().then_wait) waves.pop_back();
    return waves;
}

Approach approach(const Topology& topology, const Lfts& from, const Routes& wanted) {
    const FabricTurns cabling(topology);
    Approach start{.reached = wanted};
    start.reached.tables = from;
    start.reached.turns.reset();

    Approach straight = start;
    straight.arrived = continue_toward(topology, cabling, wanted, straight);
    if (straight.arrived || wanted.vls->count > 1) return straight;

    Approach way = straight;
    way.arrived = continue_by_detours(topology, cabling, wanted, RouteScope::all_routes, way);
    if (way.arrived) return way;
    // Try again for the routes to hosts alone. They carry the traffic, and routes to switches may stay wherever they
    // are safe.
    return continue_by_detours(topology, cabling, wanted, RouteScope::routes_to_hosts, start) ? start : straight;
}

Wave last_wave(const Topology& topology, Lfts installed, const Transition& waves, const Lfts& wanted) {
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
