#include "planner/planner.hpp"

#include <gmock/gmock.h>

#include <random>

#include "planner/site.hpp"
#include "routing/engines.hpp"
#include "support/fabrics.hpp"
#include "verify/traffic.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

TEST(EngineList, PassesOverAnEngineWithItsReasonAndEndsWithAuto) {
    Site site("ring 5 1", {.engines = {"ftree", "minhop"}});
    EXPECT_EQ(site.replan(), PlanKind::fresh);
    EXPECT_EQ(site.plan.routes->engine, "auto");
    EXPECT_THAT(text_of(site.plan.warnings),
                testing::AllOf(HasSubstr("ftree declines"), HasSubstr("minhop fails the verifier: a credit loop")));
    site.replan();
    EXPECT_EQ(text_of(site.plan.warnings), "");
}

TEST(EngineList, WithNoFallbackFailsRatherThanLoop) {
    const auto plan = Planner({.engines = {"minhop"}, .no_fallback = true}).plan(generated("ring 5 1"), {});
    ASSERT_FALSE(plan);
    EXPECT_THAT(plan.error().remedy, HasSubstr("allow_credit_loops"));
}

TEST(EngineList, AcceptsALoopOnlyWhenToldToAndSaysSo) {
    Site site("ring 5 1", {.engines = {"minhop"}, .allow_credit_loops = true});
    site.replan();
    EXPECT_EQ(site.plan.routes->engine, "minhop");
    EXPECT_EQ(site.plan.verdict.credit_loop.size(), 5);
    EXPECT_THAT(text_of(site.plan.warnings), HasSubstr("W4201"));
}

TEST(Planner, KeepsTheLastGoodPlanAfterAFailure) {
    Site site("mesh 5 1", {.engines = {"minhop"}, .no_fallback = true});
    site.replan();
    const auto good = site.plan.routes;
    site.planner.set_options({.engines = {"ftree"}, .no_fallback = true});
    EXPECT_FALSE(site.planner.plan(site.topology, site.installed));

    EXPECT_EQ(site.replan(), PlanKind::unchanged);
    EXPECT_EQ(site.plan.routes, good);
    site.cut("sw04", 2);
    EXPECT_EQ(site.replan(), PlanKind::repaired);
}

TEST(Planner, RepairsAFaultThatCameWithRefusedOptionsAndStillMovesTheRoutesBack) {
    Site site("torus 4x3 1");
    site.replan();
    const Lfts first = site.installed;
    const auto mend = site.cut(site.some_trunk());
    site.planner.set_options({.engines = {"ftree"}, .no_fallback = true});
    EXPECT_FALSE(site.planner.plan(site.topology, site.installed));
    EXPECT_EQ(site.replan(), PlanKind::repaired);
    mend();
    EXPECT_EQ(site.replan(), PlanKind::rebalanced);
    EXPECT_TRUE(site.installed == first);
}

TEST(Planner, KeepsSoundRoutesWhenTheOnlyEngineCannotRouteWhatTheFabricHasBecome) {
    Site site("ring 5 1", {.engines = {"minhop"}, .no_fallback = true});
    const auto close_ring = site.cut(site.some_trunk());
    site.replan();
    close_ring();
    EXPECT_EQ(site.replan(), PlanKind::repaired);
    EXPECT_EQ(site.moved, 0);
    EXPECT_THAT(text_of(site.plan.warnings), HasSubstr("W4211"));
}

struct Tree : testing::Test, Site {
    Tree() : Site("fattree3 8") {
        EXPECT_EQ(replan(), PlanKind::fresh);
        original = installed;
    }

    Lfts original;
};

TEST_F(Tree, AHostThatLeavesAndReturnsChangesNothing) {
    const auto routes = plan.routes;
    const auto mend = cut("node00007", 1);
    EXPECT_EQ(replan(), PlanKind::unchanged);
    mend();
    EXPECT_EQ(replan(), PlanKind::unchanged);
    EXPECT_EQ(plan.routes, routes);
    EXPECT_TRUE(plan.transition.empty());
}

TEST_F(Tree, MovesOnlyBrokenRoutesAndMovesThemBack) {
    const auto mend = cut("leaf02-01", 6);
    const std::size_t broken = verify(topology, {.tables = installed}).lost_routes;
    EXPECT_EQ(replan(), PlanKind::repaired);
    EXPECT_LE(moved, broken);
    EXPECT_FALSE(plan.transition.empty());
    mend();
    EXPECT_EQ(replan(), PlanKind::rebalanced);
    EXPECT_TRUE(installed == original);
    EXPECT_EQ(planner.incremental_checks(), 2);
    EXPECT_EQ(planner.local_repairs(), 2);
}

TEST_F(Tree, TakesTheShortcutsForTheFirstFaultAfterARestart) {
    cut("leaf02-01", 6);
    replan();
    ASSERT_EQ(restart(), PlanKind::adopted);
    const std::size_t checks = planner.incremental_checks();
    cut("leaf00-00", 7);
    EXPECT_EQ(replan(), PlanKind::repaired);
    EXPECT_EQ(planner.incremental_checks(), checks + 1);
    EXPECT_EQ(planner.local_repairs(), 1);
}

TEST_F(Tree, DrainsAHeldOutCable) {
    topology.hold_out(port_named(topology, "agg01-01", 5), true);
    EXPECT_EQ(replan(), PlanKind::repaired);
    EXPECT_GT(moved, 0);
}

TEST_F(Tree, RoutesAfreshUnderNewOptions) {
    planner.set_options({.engines = {"updn"}});
    EXPECT_EQ(replan(), PlanKind::fresh);
    EXPECT_EQ(plan.routes->engine, "updn");
}

TEST_F(Tree, SaysWhenAdoptionOverrulesAChosenEngine) {
    cut("leaf02-01", 6);
    replan();
    options.engines = {"updn"};
    EXPECT_EQ(restart(), PlanKind::adopted);
    EXPECT_THAT(text_of(plan.warnings),
                testing::AllOf(HasSubstr("though updn would route otherwise"), HasSubstr("`weft reroute`")));
}

TEST_F(Tree, UsesACableThatWasMissingAtTheStart) {
    const auto mend = cut("leaf02-01", 6);
    replan();
    EXPECT_EQ(restart(), PlanKind::adopted);
    mend();
    EXPECT_EQ(replan(), PlanKind::rebalanced);
    EXPECT_TRUE(installed == original);
}

TEST_F(Tree, RebalancesOnceManyHostsHaveBootedAndNotForOne) {
    const Topology whole = topology;
    for (const EndPortId id : NumberRange<EndPortId>(8, 128)) topology.set_lid(id, Lid{});
    installed.clear();
    restart();
    for (const EndPortId id : NumberRange<EndPortId>(8, 127)) topology.set_lid(id, whole[id].lid);
    EXPECT_EQ(replan(), PlanKind::rebalanced);
    topology.set_lid(EndPortId{127}, whole[EndPortId{127}].lid);
    EXPECT_EQ(replan(), PlanKind::repaired);
    EXPECT_EQ(moved, 0);
}

TEST_F(Tree, AdoptsItsOwnTablesAndReloadsARebootedSwitch) {
    installed[SwitchId{3}] = {};
    const Lft found = installed[SwitchId{4}];
    EXPECT_EQ(restart(), PlanKind::adopted);
    EXPECT_TRUE(installed == original);
    EXPECT_TRUE(installed[SwitchId{4}].shares_with(found));
}

TEST_F(Tree, AdoptsAnotherManagersHostRoutesAndMendsTheRest) {
    // Shortest paths between switches close a loop. Two hosts' routes are swapped, and one LID is stale.
    const Routes shortest =
        *find_engine("minhop")->route(topology, {.allow_credit_loops = true, .port_shifting = true});
    const Lid first = lid_named(topology, "node00000"), second = lid_named(topology, "node00001");
    for (const SwitchId at : topology.switches()) {
        for (const SwitchId to : topology.switches()) {
            const Lid lid = topology[topology[to].management].lid;
            installed[at].set(lid, shortest.tables[at][lid]);
        }
        installed[at].set(Lid{900}, PortNum{1});
        if (at == switch_named(topology, "leaf00-00")) continue;
        installed[at].set(first, original[at][second]);
        installed[at].set(second, original[at][first]);
    }
    ASSERT_FALSE(verify(topology, {.tables = installed}).credit_loop.empty());
    const Lfts found = installed;
    EXPECT_EQ(restart(), PlanKind::adopted);
    for (const SwitchId at : topology.switches())
        for (const Lid lid : NumberRange<Lid>(1, 129))
            if (topology.name(at).starts_with("leaf")) {
                ASSERT_EQ(installed[at][lid], found[at][lid]);
            }
}

TEST_F(Tree, ReplacesTablesThatAreMuchWorseAndSaysWhy) {
    for (const SwitchId at : topology.switches())
        for (const Lid lid : NumberRange<Lid>(1, 129))
            if (topology.name(at).starts_with("leaf") && installed[at][lid] > PortNum{4})
                installed[at].set(lid, PortNum{5});
    EXPECT_EQ(restart(), PlanKind::fresh);
    EXPECT_THAT(text_of(plan.warnings), HasSubstr("less than 80% of the bandwidth"));
    EXPECT_EQ(lost, 0);
    EXPECT_TRUE(installed == original);
}

TEST(Adoption, ReplacesTablesWhoseHostRoutesCanDeadlock) {
    Site site("ring 5 1");
    site.installed = find_engine("minhop")->route(site.topology, {})->tables;
    EXPECT_EQ(site.replan(), PlanKind::fresh);
    EXPECT_THAT(text_of(site.plan.warnings), HasSubstr("being replaced: a credit loop of 5 hops"));
}

TEST(Adoption, SurvivesTablesOfNoise) {
    std::mt19937 random(1);
    for (int round = 0; round < 30; ++round) {
        Site site(round % 2 == 0 ? "fattree3 4" : "torus 3x3 1");
        site.replan();
        for (Lft& table : site.installed)
            for (int spoilt = 0; spoilt <= round * round / 8; ++spoilt)
                table.set(Lid{random() % 70}, PortNum{random() % 7});
        site.restart();
    }
}

TEST(Adoption, LeavesRubbishToTheEngineThatWasAskedFor) {
    Site site("torus 5x5 1", {.engines = {"lash"}, .qos = true});
    site.installed.resize(site.topology.switches().size());
    for (Lft& table : site.installed)
        for (const Lid lid : NumberRange<Lid>(1, 64)) table.set(lid, PortNum{site.random() % 6});
    EXPECT_EQ(site.replan(), PlanKind::fresh);
    EXPECT_GT(site.plan.verdict.vls, 1);
    EXPECT_THAT(text_of(site.plan.warnings), HasSubstr("most of their routes between hosts do not arrive"));
}

TEST(Adoption, KeepsRoutesOnSeveralVlsWithTheirSls) {
    Site site("torus 5x5 1", {.engines = {"lash"}, .no_fallback = true, .qos = true});
    site.replan();
    ASSERT_GT(site.plan.verdict.vls, 1);
    const auto sls = site.plan.routes->vls->sls;
    site.topology.set_lid(EndPortId{3}, Lid{99});
    site.replan();
    EXPECT_EQ(site.restart(), PlanKind::adopted);
    EXPECT_EQ(site.moved, 0);
    EXPECT_TRUE(site.plan.routes->vls->sls == sls);
}

class Lifetime : public testing::TestWithParam<const char*> {};

// Every plan is judged in replan().
TEST_P(Lifetime, OfFaultsRepairsAndRestartsMovesNoRouteWithoutCause) {
    Site site(GetParam());
    site.replan();
    std::mt19937 random(1);
    std::vector<std::function<void()>> mends;
    for (int step = 0; step < 60; ++step) {
        const Node& node = site.topology.node_of(SwitchId{random() % site.topology.switches().size()});
        const PortRef near =
            site.topology.port_of({node.switch_id, PortNum{1 + (random() % node.external_ports().size())}});
        if (mends.size() > random() % 4) {
            std::ranges::shuffle(mends, random);
            mends.back()();
            mends.pop_back();
        } else if (site.topology[near].peer) {
            mends.push_back(site.cut(near));
        }
        site.replan();
        EXPECT_FALSE(site.began_unsafe) << "step " << step;
        EXPECT_THAT(text_of(site.plan.warnings), testing::Not(HasSubstr("W4205"))) << "step " << step;
        if (step % 6 != 5) continue;
        const Lfts before = site.installed;
        EXPECT_EQ(site.restart(), PlanKind::adopted) << "step " << step << text_of(site.plan.warnings);
        EXPECT_TRUE(site.installed == before) << "step " << step << ": " << site.moved << " moved";
    }
}

INSTANTIATE_TEST_SUITE_P(Planner, Lifetime,
                         testing::Values("fattree3 6", "fattree2 6 4 4 --io-hosts 2", "fattree3 8 4 --fail-links 5",
                                         "torus 4x4x3 1", "dragonfly+ 4 3 3", "random 24 5 2"));

}  // namespace
}  // namespace weft::test
