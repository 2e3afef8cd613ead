// Plans that are given up half way.
#include "planner/site.hpp"
#include "routing/engines.hpp"

namespace weft::test {
namespace {

// A site whose plans can be cancelled as they begin to verify a fresh routing.
struct CancelledPlan : testing::Test {
    RoutingOptions with_engines(std::vector<std::string> names) {
        return {.engines = std::move(names), .progress = [this](std::string_view stage, double) {
                    if (stage == "verifying") stop.request_stop();
                }};
    }
    void cancel_a_plan() {
        stop = {};
        EXPECT_THROW(static_cast<void>(site.planner.plan(site.topology, site.installed, stop.get_token())), Cancelled);
    }

    std::stop_source stop;
    Site site{"fattree3 6", with_engines({})};
};

TEST_F(CancelledPlan, KeepsItsOptionsForThePlanAfterTheRepair) {
    site.replan();
    site.planner.set_options(with_engines({"updn"}));
    cancel_a_plan();
    site.cut(site.some_trunk());
    site.planner.repair_first();
    EXPECT_EQ(site.replan(), PlanKind::repaired);
    EXPECT_EQ(site.plan.routes->engine, "auto");
    EXPECT_EQ(site.replan(), PlanKind::fresh);
    EXPECT_EQ(site.plan.routes->engine, "updn");
}

TEST_F(CancelledPlan, StillUsesANewCableAfterTheRepair) {
    const PortRef added = site.some_trunk();
    const auto plug_in = site.cut(added);
    site.replan();
    plug_in();
    cancel_a_plan();
    site.cut(site.some_trunk());
    site.planner.repair_first();
    EXPECT_EQ(site.replan(), PlanKind::repaired);
    EXPECT_EQ(site.replan(), PlanKind::rebalanced);
    EXPECT_GT(site.entries_on(added), 0U);
    EXPECT_EQ(site.replan(), PlanKind::unchanged);
}

TEST_F(CancelledPlan, StillUsesACableThatHasBecomeFast) {
    const PortRef trunk = site.some_trunk(), far = site.topology[trunk].peer;
    const LinkTraits fast = site.topology[trunk].link;
    LinkTraits slow = fast;
    slow.rate.width = Width::x1;
    site.topology.connect(trunk, far, slow);
    site.replan();
    const std::size_t entries = site.entries_on(trunk);
    site.topology.connect(trunk, far, fast);
    cancel_a_plan();
    site.cut(site.some_trunk());
    site.planner.repair_first();
    EXPECT_EQ(site.replan(), PlanKind::repaired);
    EXPECT_EQ(site.replan(), PlanKind::rebalanced);
    EXPECT_GT(site.entries_on(trunk), entries);
}

TEST_F(CancelledPlan, StillKnowsTheRoutesFromBeforeAFault) {
    const PortRef added = site.some_trunk();
    const auto plug_in = site.cut(added);
    site.replan();
    const Lfts first = site.installed;
    const auto mend = site.cut(site.some_trunk());
    site.replan();
    plug_in();
    cancel_a_plan();
    site.cut(added);
    mend();
    stop = {};
    site.replan();
    EXPECT_FALSE(stop.stop_requested()) << "the engine ran again";
    EXPECT_TRUE(site.installed == first);
}

TEST_F(CancelledPlan, StillHasTheRecalledSls) {
    site.topology = generated("torus 5x5 1");
    site.options = with_engines({"lash"});
    site.options.qos = true;
    site.restart();
    site.cut(site.some_trunk());
    site.replan();
    const VlAssignment vls = *site.plan.routes->vls;
    ASSERT_GT(vls.count, 1);

    site.planner = Planner(site.options);
    site.planner.recall(vls);
    cancel_a_plan();
    EXPECT_EQ(site.replan(), PlanKind::adopted);
    EXPECT_TRUE(site.plan.routes->vls->sls == vls.sls);
    EXPECT_THAT(text_of(site.plan.warnings), testing::Not(testing::HasSubstr("W4208")));
}

TEST(Cancellation, StopsTheEnginesInTheirOwnLoops) {
    std::stop_source stop;
    stop.request_stop();
    const Topology tree = generated("fattree3 4"), torus = generated("torus 4x3 1");
    const RoutingOptions options{.qos = true, .stop = stop.get_token()};
    for (const std::string_view name :
         {"auto", "ftree", "minhop", "updn", "dnup", "dor", "sssp", "dfsssp", "lash", "nue"})
        EXPECT_THROW(static_cast<void>(find_engine(name)->compute(tree, options)), Cancelled) << name;
    EXPECT_THROW(static_cast<void>(find_engine("auto")->compute(torus, options)), Cancelled);
}

}  // namespace
}  // namespace weft::test
