// Capacity that arrives or returns: it is used, and no route that works is lost on the way.
#include "planner/migration.hpp"
#include "planner/site.hpp"
#include "planner/table_measures.hpp"
#include "routing/engines.hpp"

namespace weft::test {
namespace {

class Growth : public testing::TestWithParam<const char*> {
protected:
    Growth() { whole.replan(); }

    // A cable in even rounds, and a switch in odd ones.
    static std::function<void()> damage(Site& site, int round) {
        site.random.seed(round + 1);
        const PortRef trunk = site.some_trunk();
        return round % 2 == 0 ? site.cut(trunk) : site.switch_off(site.topology[trunk.node].switch_id);
    }

    void expect_healed(const Site& site, double share) const {
        EXPECT_EQ(site.lost, 0);
        EXPECT_FALSE(site.began_unsafe);
        EXPECT_GE(share_of_bandwidth(site.topology, site.installed, whole.installed), is_tree() ? 1 : share);
        if (!is_tree()) return;
        const LinkLoads now = measure_link_loads(site.topology, site.installed);
        const LinkLoads first = measure_link_loads(whole.topology, whole.installed);
        EXPECT_EQ(now.idle_links, first.idle_links);
        EXPECT_EQ(now.max_routes, first.max_routes);
    }

    [[nodiscard]] static bool is_tree() { return std::string_view(GetParam()).starts_with("fattree"); }

    static constexpr int rounds = 4;
    Site whole{GetParam()};
};

TEST_P(Growth, WhatWasMissingAtTheStartIsUsedWithoutLoss) {
    for (int round = 0; round < rounds; ++round) {
        SCOPED_TRACE(round);
        Site site(GetParam());
        const auto mend = damage(site, round);
        site.replan();
        mend();
        site.replan();
        expect_healed(site, 0.9);
        site.random.seed(round + 1);
        EXPECT_GT(site.entries_on(site.some_trunk()), 0);
    }
}

TEST_P(Growth, AFabricThatHealsRegainsItsBandwidthWheneverTheManagerRestarts) {
    enum class Restart : std::uint8_t { never, while_damaged, once_healed };
    for (const Restart restart : {Restart::never, Restart::while_damaged, Restart::once_healed})
        for (int round = 0; round < rounds; ++round) {
            SCOPED_TRACE(fmt::format("restart {}, round {}", static_cast<int>(restart), round));
            Site site(GetParam());
            site.replan();
            const auto mend = damage(site, round);
            site.replan();
            if (restart == Restart::while_damaged) site.restart();
            mend();
            restart == Restart::once_healed ? site.restart() : site.replan();
            expect_healed(site, 0.97);

            site.restart();
            EXPECT_EQ(site.moved, 0);
        }
}

TEST_P(Growth, ADrainThatATakeoverForgetsIsUndone) {
    Site site(GetParam());
    site.replan();
    const PortRef trunk = site.some_trunk();
    site.topology.hold_out(trunk, true);
    site.replan();
    site.topology.hold_out(trunk, false);
    EXPECT_EQ(site.restart(), PlanKind::rebalanced);
    expect_healed(site, 0.97);
    EXPECT_GT(site.entries_on(trunk), 0);
}

TEST_P(Growth, AWayThatIsInterruptedGoesOnWithoutLoss) {
    Site site(GetParam());
    const auto mend = damage(site, 0);
    site.replan();
    mend();
    for (int attempt = 0; attempt < 3; ++attempt) {
        site.replan(1);
        EXPECT_EQ(site.lost, 0);
    }
    site.replan();
    expect_healed(site, 0.9);
}

TEST_P(Growth, HostsThatJoinCostNoRouteAndDoNotWaitLong) {
    Site site(GetParam());
    const std::vector<Destination> hosts = SwitchGraph(site.topology).hosts_in_order();
    for (const Destination& host : std::span(hosts).subspan(hosts.size() / 2)) site.topology.set_lid(host.id, Lid{});
    site.replan();
    for (const Destination& host : hosts) site.topology.set_lid(host.id, host.lid);
    site.replan();
    expect_healed(site, 0.85);
    EXPECT_LE(count_waits(site.plan.transition), 3);
}

INSTANTIATE_TEST_SUITE_P(Planner, Growth,
                         testing::Values("dragonfly 4 2 1", "torus 5x5 1", "random 20 4 1", "fattree3 6",
                                         "fattree2 6 4 4"));

TEST(Undraining, AnyCableOfATreeGivesTheHostsTheirFirstRoutes) {
    const Topology whole = generated("fattree3 4");
    const SwitchGraph graph(whole);
    for (const ChannelId id : graph.channels()) {
        if (id < graph[id].reverse) continue;
        const PortRef trunk = whole.port_of({graph[id].from, graph[id].port});
        Site site("fattree3 4");
        site.replan();
        const Lfts first = site.installed;
        site.topology.hold_out(trunk, true);
        site.replan();
        site.topology.hold_out(trunk, false);
        site.replan();
        EXPECT_EQ(site.lost, 0) << whole.name(trunk);
        EXPECT_EQ(share_of_bandwidth(whole, site.installed, first), 1) << whole.name(trunk);
    }
}

TEST(Detours, ThatAManagerLeftHalfUndoneAreUndone) {
    Site site("fattree3 8");
    site.replan();
    const Lfts first = site.installed;
    const auto mend = site.cut("leaf02-01", 6);
    site.replan();
    mend();
    const SwitchId leaf = switch_named(site.topology, "leaf02-01");
    site.installed[leaf] = first[leaf];
    EXPECT_EQ(site.restart(), PlanKind::rebalanced);
    EXPECT_TRUE(site.installed == first);
}

TEST(Detours, ThatAreHalfUndoneCostASmallFabricLittle) {
    for (const char* recipe : {"dragonfly 2 2 1", "torus 3x3 2"}) {
        const Topology whole = Site(recipe).topology;
        for (const SwitchId at : whole.switches())
            for (const PortNum port : whole.node_of(at).external_ports()) {
                if (!whole.far_switch({at, port})) continue;
                Site site(recipe);
                site.replan();
                const Lfts first = site.installed;
                const auto mend = site.cut(whole.name(at), port.value());
                site.replan();
                mend();
                site.installed[at] = first[at];
                site.restart();
                EXPECT_GE(share_of_bandwidth(whole, site.installed, first), 0.9)
                    << recipe << whole.name(at) << port.value();
            }
    }
}

TEST(Detours, AreNotSeenInAnotherManagersGoodTables) {
    Site site("fattree3 8");
    RoutingOptions backwards;
    for (const SwitchId at : site.topology.switches())
        backwards.port_search_orders.entries.push_back({site.topology.node_of(at).guid, {8, 7, 6, 5, 4, 3, 2, 1}});
    site.installed = find_engine("updn")->route(site.topology, backwards)->tables;
    ASSERT_FALSE(site.installed == find_engine("auto")->route(site.topology, {})->tables);
    EXPECT_EQ(site.replan(), PlanKind::adopted);
    EXPECT_EQ(site.moved, 0);
}

struct Retraining : testing::Test, Site {
    Retraining() : Site("fattree2 8 8 4 2") {
        replan();
        first = installed;
    }

    void retrain(PortRef end, Width width) {
        LinkTraits link = topology[end].link;
        link.rate.width = width;
        topology.connect(end, topology[end].peer, link);
    }

    Lfts first;
    PortRef trunk = port_named(topology, "leaf0003", 12);
};

TEST_F(Retraining, MovesOnlyWhatTheSlowCableCarriedAndMovesItBack) {
    retrain(trunk, Width::x1);
    replan();
    EXPECT_EQ(entries_on(trunk), 0);
    EXPECT_LT(moved * 20, topology.switches().size() * topology.highest_lid().value());
    EXPECT_EQ(lost, 0);

    retrain(trunk, Width::x4);
    replan();
    EXPECT_TRUE(installed == first);
    EXPECT_EQ(lost, 0);
}

TEST_F(Retraining, ByWayOfALinkDownMovesNothingBackUntilItIsFast) {
    const auto mend = cut(trunk);
    replan();
    mend();
    retrain(trunk, Width::x1);
    EXPECT_EQ(replan(), PlanKind::unchanged);
    retrain(trunk, Width::x4);
    replan();
    EXPECT_TRUE(installed == first);
}

TEST_F(Retraining, IsNotUndoneByARestartAndIsAfterIt) {
    retrain(trunk, Width::x1);
    replan();
    restart();
    EXPECT_EQ(moved, 0);
    retrain(trunk, Width::x4);
    replan();
    EXPECT_TRUE(installed == first);
}

TEST_F(Retraining, OfEveryCableMovesNothing) {
    for (const Width width : {Width::x1, Width::x4}) {
        for (const SwitchId at : topology.switches())
            for (const PortNum port : topology.node_of(at).external_ports())
                if (topology.far_switch({at, port})) retrain(topology.port_of({at, port}), width);
        EXPECT_EQ(replan(), PlanKind::unchanged);
    }
}

TEST_F(Retraining, LeavesTheLastCableOfALeafInUse) {
    retrain(trunk, Width::x1);
    replan();
    for (const unsigned port : {9, 10, 11, 13, 14, 15, 16}) cut("leaf0003", port);
    replan();
    EXPECT_EQ(plan.verdict.pieces, 1);
    EXPECT_GT(entries_on(trunk), 0);
}

class Levels : public testing::TestWithParam<const char*> {
protected:
    Levels() { site.replan(); }

    [[nodiscard]] bool are_the_first() const { return site.plan.routes->vls->sls == first->sls; }

    Site site{"torus 5x5 1", {.engines = {GetParam()}, .no_fallback = true, .qos = true, .nue_max_vls = 0}};
    Shared<VlAssignment> first = find_engine(GetParam())->route(site.topology, site.options)->vls;
};

TEST_P(Levels, OutlastRepairsRestartsAndTheReturnOfACable) {
    ASSERT_GT(first->count, 1);
    const auto mend = site.cut(site.some_trunk());
    site.replan();
    EXPECT_EQ(site.restart(), PlanKind::adopted);
    EXPECT_EQ(site.moved, 0);
    EXPECT_TRUE(are_the_first());

    site.cut(site.some_trunk());
    EXPECT_EQ(site.restart(), PlanKind::adopted);
    EXPECT_TRUE(are_the_first());

    mend();
    site.replan();
    EXPECT_TRUE(are_the_first());
    EXPECT_EQ(site.lost, 0);
}

TEST_P(Levels, ThatAreNotOnRecordAreSaidToBeLostAndTheTablesStay) {
    site.cut(site.some_trunk());
    site.replan();
    site.records_sls = false;
    EXPECT_EQ(site.restart(), PlanKind::adopted);
    EXPECT_EQ(site.moved, 0);
    EXPECT_THAT(text_of(site.plan.warnings), testing::HasSubstr("W4208"));
}

TEST_P(Levels, ThatARerouteChangesAreSaidToChange) {
    site.cut(site.some_trunk());
    site.planner.set_options(site.options);
    site.replan();
    EXPECT_THAT(text_of(site.plan.warnings), testing::HasSubstr("W4208"));
}

INSTANTIATE_TEST_SUITE_P(Planner, Levels, testing::Values("lash", "dfsssp", "nue"));

}  // namespace
}  // namespace weft::test
