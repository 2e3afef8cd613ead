#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "planner/planner.hpp"
#include "routing/switch_graph.hpp"
#include "support/fabrics.hpp"
#include "verify/full_check.hpp"
#include "verify/traffic.hpp"

namespace weft::test {

inline std::string text_of(const Diagnostics& diagnostics) { return fmt::format("{}", fmt::join(diagnostics, "\n")); }

// A planner whose every plan is judged again by the thorough check, and installed wave by wave.
struct Site {
    explicit Site(std::string_view recipe, RoutingOptions chosen = {})
        : topology(generated(recipe)), options(std::move(chosen)) {}

    // With `waves`, the installation is cut off after so many.
    PlanKind replan(std::size_t waves = SIZE_MAX) {
        return carry_out(value_of(planner.plan(topology, installed)), waves);
    }

    PlanKind carry_out(Plan next, std::size_t waves = SIZE_MAX) {
        plan = std::move(next);
        if (!options.allow_credit_loops) {
            EXPECT_EQ(text_of(check_every_route(topology, *plan.routes, Scope::everything).faults), "");
        }
        installed.resize(topology.switches().size());
        moved = lost = 0;
        for (const SwitchId at : installed.ids())
            for (const Lid lid : NumberRange<Lid>(1, topology.highest_lid().value() + 1))
                moved += topology[at].present && installed[at][lid] != no_port &&
                         installed[at][lid] != plan.routes->tables[at][lid];
        install(waves);
        return plan.kind;
    }

    // A new planner, which knows only what the switches hold.
    PlanKind restart() {
        planner = Planner(options);
        if (records_sls && plan.routes && plan.routes->vls->count > 1) planner.recall(*plan.routes->vls);
        return replan();
    }

    // Returns the way to undo it.
    std::function<void()> cut(PortRef near) {
        const Port port = topology[near];
        topology.disconnect(near);
        return [this, near, port] { topology.connect(near, port.peer, port.link); };
    }
    std::function<void()> cut(std::string_view name, unsigned port) { return cut(port_named(topology, name, port)); }

    // The same for a switch, which loses its table.
    std::function<void()> switch_off(SwitchId id) {
        std::vector<std::function<void()>> mends;
        for (const PortNum port : topology.node_of(id).external_ports())
            if (topology[SwitchPort{id, port}].peer) mends.push_back(cut(topology.port_of({id, port})));
        topology.set_present(id, false);
        if (installed.has(id)) installed[id] = {};
        return [this, id, mends] {
            topology.set_present(id, true);
            for (const auto& mend : mends) mend();
        };
    }

    PortRef some_trunk() {
        const SwitchGraph graph(topology);
        const Channel& channel = graph[ChannelId{random() % graph.channel_count()}];
        return topology.port_of({channel.from, channel.port});
    }

    [[nodiscard]] std::size_t entries_on(PortRef end) const {
        std::size_t count = 0;
        for (const PortRef port : {end, topology[end].peer})
            for (const Lid lid : NumberRange<Lid>(1, topology.highest_lid().value() + 1))
                count += installed[topology[port.node].switch_id][lid] == port.port;
        return count;
    }

    Topology topology;
    RoutingOptions options;
    Planner planner{options};
    Lfts installed;
    Plan plan;
    std::mt19937 random{1};
    bool records_sls = true;

    // Of the last plan.
    std::size_t moved = 0;
    std::size_t lost = 0;  // the most routes that worked before it, and at some moment did not
    bool began_unsafe = false;

private:
    using Route = std::pair<SwitchId, Lid>;

    [[nodiscard]] bool arrives(Route route) const {
        const SwitchPort end = topology[topology.owner_of(route.second)].attachment;
        SwitchId at = route.first;
        for (std::size_t hops = 0; at && hops <= installed.size(); ++hops) {
            const SwitchPort out{at, installed[at][route.second]};
            if (out == end) return true;
            at = topology.node_of(at).ports.has(out.port) ? topology.far_switch(out).id : SwitchId{};
        }
        return false;
    }

    [[nodiscard]] std::vector<Route> working_routes() const {
        std::vector<Route> routes;
        const SwitchGraph graph(topology);
        for (const SwitchId at : graph.switches())
            for (const Destination& destination : graph.destinations())
                if (arrives({at, destination.lid})) routes.emplace_back(at, destination.lid);
        return routes;
    }

    // Forwarding loops and credit loops, of which no moment may have more kinds than the first.
    [[nodiscard]] std::pair<bool, bool> loops() const {
        const Verdict verdict = verify(topology, {.tables = installed, .vls = plan.routes->vls});
        return {verdict.looping_routes > 0, !verdict.credit_loop.empty()};
    }

    void install(std::size_t most_waves) {
        Transition waves = plan.transition;
        waves.push_back(last_wave(topology, installed, waves, plan.routes->tables));
        const std::vector<Route> working = working_routes();
        auto had = loops();
        began_unsafe = had.first || had.second;
        for (Wave& wave : std::span(waves).first(std::min(most_waves, waves.size()))) {
            std::ranges::shuffle(wave.writes, random);
            for (std::size_t done = 0; const BlockWrite& write : wave.writes) {
                installed[write.at].set_block(write.index, write.ports);
                ++done;
                if (done != wave.writes.size() / 2 && done != wave.writes.size()) continue;
                lost = std::max<std::size_t>(lost, working.size() - std::ranges::count_if(working, [this](Route route) {
                                                       return arrives(route);
                                                   }));
                const auto has = loops();
                EXPECT_TRUE(had.first || !has.first);
                EXPECT_TRUE(had.first || had.second || !has.second || !plan.verdict.passed());
                had = has;
            }
        }
        if (most_waves < waves.size()) return;
        installed = plan.routes->tables;
        EXPECT_EQ(loops(), std::pair(false, !plan.verdict.passed()));
    }
};

}  // namespace weft::test
