#include "planner/migration.hpp"

#include <algorithm>

#include "base/cancellation.hpp"
#include "planner/adoption.hpp"
#include "planner/table_measures.hpp"
#include "routing/completion.hpp"
#include "routing/repair/within_vls.hpp"

namespace weft {
namespace {

// Routes with this share of the goal's bandwidth count as equal to it. The rest is within the noise of the estimate.
constexpr double as_good = 0.99;
constexpr int most_stages = 3;
constexpr std::size_t most_waits_before_a_stage = 6;

// Empties the LFTs of the switches to which no entry leads. A switch that joins is loaded before the others, but
// carries nothing yet, so its entries need not be preserved.
void forget_unused_switches(const SwitchGraph& graph, Lfts& tables) {
    Indexed<SwitchId, bool> used(graph.switch_slots());
    const auto entries = count_entries(graph, tables);
    for (const ChannelId channel : graph.channels())
        if (entries[channel] > 0) used[graph[channel].to] = true;
    for (const SwitchId at : graph.switches())
        if (!used[at]) tables[at] = {};
}

// The current routes with their gaps filled. Nothing if the verifier does not pass them.
std::optional<VerifiedRoutes> made_whole(const SwitchGraph& graph, const Routes& current, const std::stop_token& stop) {
    for (const bool forgets : {false, true}) {
        throw_if_stopped(stop);
        Routes routes = current;
        routes.tables = without_strays(graph.topology(), current.tables);
        for (SpanningTree& backbone : routes.backbones) backbone.resize(graph.switch_slots(), no_port);
        if (forgets || routes.vls->count > 1) forget_unused_switches(graph, routes.tables);
        if (routes.vls->count > 1)
            mend_within_vls(graph, routes);
        else if (!complete_routes(graph, routes, {}, stop))
            continue;
        if (Verdict verdict = verify(graph.topology(), routes); verdict.passed())
            return VerifiedRoutes{std::move(routes), std::move(verdict)};
    }
    return std::nullopt;
}

// A lossless move from `start` toward `tables`. Nothing if it needs too many waits, or if the verifier does not pass
// the routes at its end.
std::optional<Migration> try_tables(const Topology& topology, const Routes& start, Lfts tables, const Routes& goal,
                                    std::size_t most_waits, const std::stop_token& stop) {
    throw_if_stopped(stop);
    Routes wanted = start;
    wanted.tables = std::move(tables);
    Approach moves = approach(topology, start.tables, wanted);
    if (count_waits(moves.waves) > most_waits) return std::nullopt;
    throw_if_stopped(stop);
    Verdict verdict = verify(topology, moves.reached);
    if (!verdict.passed()) return std::nullopt;
    const double share =
        moves.reached.tables == goal.tables ? 1 : share_of_bandwidth(topology, moves.reached.tables, goal.tables);
    return Migration{{std::move(moves.reached), std::move(verdict)}, std::move(moves.waves), share};
}

Migration next_stage(const SwitchGraph& graph, const VerifiedRoutes& start, const Routes& goal, std::size_t most_waits,
                     const std::stop_token& stop) {
    const Topology& topology = graph.topology();
    std::optional<Migration> best = try_tables(topology, start.routes, goal.tables, goal, most_waits, stop);
    if (best && best->share >= as_good) return *std::move(best);

    // A mix of two balanced routings is not balanced. So try also to balance the present routes afresh, among the turns
    // that are safe beside them.
    auto other = try_tables(topology, start.routes, rebalance_within_vls(graph, start.routes), goal, most_waits, stop);
    if (other && (!best || other->share > best->share)) best = std::move(other);
    const double share_now = share_of_bandwidth(topology, start.routes.tables, goal.tables);
    return best && best->share >= as_good * share_now ? *std::move(best) : Migration{start, {}, share_now};
}

// Migrates in several stages. Each frees turns that the routes before it needed, which may let the next get further.
Migration migrate_in_stages(const SwitchGraph& graph, const VerifiedRoutes& start, const Routes& goal,
                            std::size_t most_waits, const std::stop_token& stop) {
    Migration moves = next_stage(graph, start, goal, most_waits, stop);
    for (int stage = 1; stage < most_stages && moves.share < as_good && !moves.transition.empty(); ++stage) {
        const std::size_t waited = count_waits(moves.transition) + 1;
        if (waited > std::min(most_waits, most_waits_before_a_stage)) break;
        Migration further = next_stage(graph, moves.result, goal, most_waits - waited, stop);
        if (further.share * as_good <= moves.share && further.share < 1) break;
        moves.transition.back().then_wait = true;
        further.transition.insert(further.transition.begin(), moves.transition.begin(), moves.transition.end());
        moves = std::move(further);
    }
    return moves;
}

// The transition to the mended routes that the migration starts from. It leaves no write for afterwards, so that more
// waves can follow.
Transition transition_to_start(const Topology& topology, const Lfts& installed, const Routes& start) {
    Transition waves = plan_transition(topology, installed, start);
    if (Wave last = last_wave(topology, installed, waves, start.tables); !last.writes.empty()) {
        last.then_wait = replaces_a_hop(topology, installed, start.tables);
        waves.push_back(std::move(last));
    }
    return waves;
}

std::optional<Migration> migrate_with(const SwitchGraph& graph, const Routes& current,
                                      const std::vector<SpanningTree>& backbones, const Routes& goal,
                                      std::size_t most_waits, const std::stop_token& stop) {
    Routes named = goal;
    named.tables = current.tables;
    named.vls = current.vls;
    named.backbones = backbones;
    named.turns.reset();
    const std::optional<VerifiedRoutes> start = made_whole(graph, named, stop);
    if (!start) return std::nullopt;

    Migration migration = migrate_in_stages(graph, *start, goal, most_waits, stop);
    Transition waves = transition_to_start(graph.topology(), current.tables, start->routes);
    std::ranges::move(migration.transition, std::back_inserter(waves));
    if (!waves.empty()) waves.pop_back();  // what is left is written in any order anyway
    migration.transition = std::move(waves);
    return migration;
}

}  // namespace

std::optional<Migration> migrate(const Topology& topology, const Routes& current, const Routes& goal,
                                 std::size_t most_waits, const std::stop_token& stop) {
    const SwitchGraph graph(topology);
    std::optional<Migration> first = migrate_with(graph, current, current.backbones, goal, most_waits, stop);
    if ((first && first->share == 1 && !blanks(first->transition)) || current.backbones == goal.backbones) return first;

    std::optional<Migration> second = migrate_with(graph, current, goal.backbones, goal, most_waits, stop);
    const auto merit = [](const Migration& moves) {
        return std::tuple(!blanks(moves.transition), moves.share == 1, moves.share);
    };
    return !first || (second && merit(*second) > merit(*first)) ? second : first;
}

bool has_same_sls(const Topology& before, const VlAssignment& old_vls, const Topology& now, const VlAssignment& vls) {
    if (&old_vls == &vls || (!old_vls.prescribes_sls() && !vls.prescribes_sls())) return true;
    const SwitchGraph old_graph(before), graph(now);
    std::vector<SwitchId> with_hosts;
    std::ranges::copy_if(old_graph.switches(), std::back_inserter(with_hosts),
                         [&](SwitchId at) { return old_graph.host_count(at) > 0 && graph.host_count(at) > 0; });
    for (const SwitchId from : with_hosts)
        for (const SwitchId to : with_hosts)
            if (from != to && old_vls.sl_between(from, to) != vls.sl_between(from, to)) return false;
    return true;
}

}  // namespace weft
