// Between two drains, packets of every version of the tables may be in the fabric together. So all turns of that time,
// from an old hop into a new one too, must fit one graph without a cycle. Only the turn from a new hop into an old one
// can be avoided by order: write the entry nearer to the destination first.
#include "routing/transition.hpp"

#include <algorithm>
#include <optional>

#include "routing/transition/difference.hpp"
#include "routing/transition/lane_mixing.hpp"

namespace weft {
namespace {

using Entries = Difference::Entries;

// Rounds that lose no packet, after which whatever is still in the way is blanked. A drain takes about a second.
constexpr int rounds_with_drains = 3, rounds_without_drains = 8;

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
            survey.has_dead_end |= lid.old_port(at) != no_port && !lid.old_hop(at) && lid.new_hop(at);
            need_old_turns(lid, at, needs);
            survey.fits = needs.grant();
        }
    });
    return survey;
}

// Moves every entry whose new turns fit among `turns`, which hold those of the present tables.
Transition advance(Difference& difference, FabricTurns& turns) {
    Needs needs(turns);
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            const ChannelId hop = lid.new_hop(at);
            if (!hop) {
                lid.move(at);
                continue;
            }
            const SwitchId next = lid.beyond(hop);
            // A route that works must not move onto one that is not there yet, unless that will never come.
            const bool leads_to_hole = lid.old_hop(at) && lid.old_port(next) == no_port && lid.is_changed(next);
            if (leads_to_hole && !lid.is_moving(next)) continue;
            needs.turn(hop, lid.is_moving(next) ? lid.new_hop(next) : lid.old_hop(next));
            lid.for_each_sender(at, [&](SwitchId from) { needs.turn(lid.old_hop(from), hop); });
            if (!needs.grant()) continue;
            needs.turn(hop, lid.old_hop(next));
            const bool in_any_order = needs.grant() && !leads_to_hole;
            lid.move(at, in_any_order ? SwitchId{} : next);
        }
    });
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
Transition from_the_destination_outward(Difference& difference) {
    return difference.step([&](Entries& lid) {
        for (const SwitchId at : lid.changed()) {
            ChannelId hop = lid.new_hop(at);
            while (hop && !lid.is_changed(lid.beyond(hop))) hop = lid.new_hop(lid.beyond(hop));
            lid.move(at, hop ? lid.beyond(hop) : SwitchId{});
        }
    });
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
    if (lanes_bear_mixing(topology, cabling, difference.present_tables(), wanted))
        return from_the_destination_outward(difference);
    Transition waves = blank_every_old_hop(difference);
    if (!difference.empty()) drain(waves);
    return waves;
}

// If not, the installed routes are a part of the wanted ones, and so is every mix of the two.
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

}  // namespace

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
                       : one_lane ? from_the_destination_outward(difference)
                                  : on_several_lanes(topology, difference, turns, wanted);
    // What is left after the last wave is written in any order anyway.
    if (!waves.empty() && !waves.back().then_drain) waves.pop_back();
    return waves;
}

}  // namespace weft
