#include "planner/migration.hpp"

#include <algorithm>

#include "planner/adoption.hpp"
#include "routing/completion.hpp"
#include "routing/general/lane_repair.hpp"

namespace weft {
namespace {

// Less is within the noise of the measure.
constexpr double as_good = 0.99;
constexpr int most_stages = 3;
constexpr std::size_t most_waits_before_a_stage = 6;

// A switch that joins is loaded before the others, and carries nothing until one of them leads to it.
void forget_unused_switches(const SwitchGraph& graph, ForwardingTables& tables) {
    Indexed<SwitchId, bool> used(graph.switch_slots());
    for (const SwitchId at : graph.switches())
        for (std::size_t index = 0; index < tables[at].block_count(); ++index)
            for (const PortNum port : tables[at].view(index))
                if (const ChannelId channel = graph.channel_at(at, port)) used[graph[channel].to] = true;
    for (const SwitchId at : graph.switches())
        if (!used[at]) tables[at] = {};
}

std::optional<VerifiedRoutes> made_whole(const SwitchGraph& graph, const Routes& standing) {
    for (const bool forgets : {false, true}) {
        Routes routes = standing;
        routes.tables = without_strays(graph.topology(), standing.tables);
        for (SpanningTree& backbone : routes.backbones) backbone.resize(graph.switch_slots(), no_port);
        if (forgets || routes.lanes->count > 1) forget_unused_switches(graph, routes.tables);
        if (routes.lanes->count > 1)
            mend_within_lanes(graph, routes);
        else if (!complete_routes(graph, routes))
            continue;
        if (Verdict verdict = verify(graph.topology(), routes); verdict.passed())
            return VerifiedRoutes{std::move(routes), std::move(verdict)};
    }
    return std::nullopt;
}

// The way from `start` toward some tables, if it ends soon enough in routes that the verifier passes.
std::optional<Migration> try_tables(const Topology& topology, const Routes& start, ForwardingTables tables,
                                    const Routes& goal, std::size_t most_waits) {
    Routes wanted = start;
    wanted.tables = std::move(tables);
    Approach way = approach(topology, start.tables, wanted);
    if (count_waits(way.waves) > most_waits) return std::nullopt;
    Verdict verdict = verify(topology, way.reached);
    if (!verdict.passed()) return std::nullopt;
    const double share =
        way.reached.tables == goal.tables ? 1 : share_of_bandwidth(topology, way.reached.tables, goal.tables);
    return Migration{{std::move(way.reached), std::move(verdict)}, std::move(way.waves), share};
}

Migration next_stage(const SwitchGraph& graph, const VerifiedRoutes& start, const Routes& goal,
                     std::size_t most_waits) {
    const Topology& topology = graph.topology();
    std::optional<Migration> best = try_tables(topology, start.routes, goal.tables, goal, most_waits);
    if (best && best->share >= as_good) return *std::move(best);

    // Half of one balanced routing and half of another are not balanced.
    auto other = try_tables(topology, start.routes, rebalance_within_lanes(graph, start.routes), goal, most_waits);
    if (other && (!best || other->share > best->share)) best = std::move(other);
    const double share_now = share_of_bandwidth(topology, start.routes.tables, goal.tables);
    return best && best->share >= as_good * share_now ? *std::move(best) : Migration{start, {}, share_now};
}

// Each stage gives up turns that the routes before it needed, which may open a way for the next.
Migration best_way(const SwitchGraph& graph, const VerifiedRoutes& start, const Routes& goal, std::size_t most_waits) {
    Migration way = next_stage(graph, start, goal, most_waits);
    for (int stage = 1; stage < most_stages && way.share < as_good && !way.transition.empty(); ++stage) {
        const std::size_t waited = count_waits(way.transition) + 1;
        if (waited > std::min(most_waits, most_waits_before_a_stage)) break;
        Migration further = next_stage(graph, way.result, goal, most_waits - waited);
        if (further.share * as_good <= way.share && further.share < 1) break;
        way.transition.back().then_drain = true;
        further.transition.insert(further.transition.begin(), way.transition.begin(), way.transition.end());
        way = std::move(further);
    }
    return way;
}

// With every write in a wave, so that more can follow.
Transition way_to_start(const Topology& topology, const ForwardingTables& installed, const Routes& start) {
    Transition waves = plan_transition(topology, installed, start);
    if (Wave last = last_wave(topology, installed, waves, start.tables); !last.writes.empty()) {
        last.then_drain = replaces_a_hop(topology, installed, start.tables);
        waves.push_back(std::move(last));
    }
    return waves;
}

std::optional<Migration> migrate_with(const SwitchGraph& graph, const Routes& standing,
                                      const std::vector<SpanningTree>& backbones, const Routes& goal,
                                      std::size_t most_waits) {
    Routes named = goal;
    named.tables = standing.tables;
    named.lanes = standing.lanes;
    named.backbones = backbones;
    named.turns.reset();
    const std::optional<VerifiedRoutes> start = made_whole(graph, named);
    if (!start) return std::nullopt;

    Migration migration = best_way(graph, *start, goal, most_waits);
    Transition waves = way_to_start(graph.topology(), standing.tables, start->routes);
    std::ranges::move(migration.transition, std::back_inserter(waves));
    if (!waves.empty()) waves.pop_back();  // what is left is written in any order anyway
    migration.transition = std::move(waves);
    return migration;
}

}  // namespace

std::optional<Migration> migrate(const Topology& topology, const Routes& standing, const Routes& goal,
                                 std::size_t most_waits) {
    const SwitchGraph graph(topology);
    std::optional<Migration> first = migrate_with(graph, standing, standing.backbones, goal, most_waits);
    if ((first && first->share == 1 && !blanks(first->transition)) || standing.backbones == goal.backbones)
        return first;

    std::optional<Migration> second = migrate_with(graph, standing, goal.backbones, goal, most_waits);
    const auto merit = [](const Migration& way) {
        return std::tuple(!blanks(way.transition), way.share == 1, way.share);
    };
    return !first || (second && merit(*second) > merit(*first)) ? second : first;
}

bool has_same_levels(const Topology& before, const Lanes& old_lanes, const Topology& now, const Lanes& lanes) {
    if (&old_lanes == &lanes || (!old_lanes.prescribes_levels() && !lanes.prescribes_levels())) return true;
    const SwitchGraph old_graph(before), graph(now);
    std::vector<SwitchId> with_hosts;
    std::ranges::copy_if(old_graph.switches(), std::back_inserter(with_hosts),
                         [&](SwitchId at) { return old_graph.host_count(at) > 0 && graph.host_count(at) > 0; });
    for (const SwitchId from : with_hosts)
        for (const SwitchId to : with_hosts)
            if (from != to && old_lanes.level(from, to) != lanes.level(from, to)) return false;
    return true;
}

}  // namespace weft
