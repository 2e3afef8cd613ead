// What happens while a plan takes long. The planning loop stands still until a test lets it run.
#include <gmock/gmock.h>

#include "routing/engines/torus/layout.hpp"
#include "support/cluster.hpp"
#include "support/fabrics.hpp"
#include "support/orders.hpp"

namespace weft {
namespace {

class LongPlan : public testing::Test {
protected:
    explicit LongPlan(std::string_view recipe = "fattree2 8 4 4") : cluster(recipe) {
        station.planning = &planning;
        station.config.routing.progress = [this](std::string_view stage, double) {
            fresh_routings += stage == "verifying" ? 1 : 0;
        };
    }

    void finish_one_plan() {
        planning.run_for(1ms);
        cluster.loop.run_for(200ms);
    }
    void come_to_rest() {
        for (int round = 0; round < 100; ++round) finish_one_plan();
        ASSERT_TRUE(cluster.settle());
    }
    void finish_all_plans() {
        come_to_rest();
        EXPECT_EQ(cluster.faults(), "") << station.log.text();
    }
    void bring_up() {
        cluster.restart(station);
        finish_all_plans();
        fresh_routings = 0;
    }
    void order_reroute() {
        station.manager().order_reroute([this](const OrderOutcome& outcome) { answer = test::text_of(outcome); });
        cluster.loop.run_for(200ms);
    }
    // Each leaf has four hosts and four uplinks.
    [[nodiscard]] PortRef uplink(std::size_t leaf) const {
        return {cluster.topology()[cluster.host(4 * leaf)].peer.node, PortNum{5 + (leaf % 2)}};
    }
    void cut(PortRef end) {
        cluster.fabric.cut(end);
        cluster.loop.run_for(200ms);
    }
    // Returns what plugs them in: too many LIDs for a repair.
    std::function<void()> bring_up_without_most_hosts() {
        station.config.lmc = 2;
        for (std::size_t host = 4; host < 32; ++host) cluster.fabric.cut(cluster.host(host));
        bring_up();
        return [this] {
            for (std::size_t host = 4; host < 32; ++host) cluster.fabric.restore(cluster.host(host));
            cluster.loop.run_for(1s);
        };
    }
    [[nodiscard]] bool is_routed_over(PortRef end) const {
        return std::ranges::count(cluster.fabric[end.node].lft, end.port) > 0;
    }
    [[nodiscard]] std::size_t cancellations() const { return station.log.count("while routes were being planned"); }

    EventLoop planning{EventLoop::Time::simulated};
    test::Cluster cluster;
    test::Station& station = cluster.add_station({}, cluster.host(0));
    unsigned fresh_routings = 0;
    std::string answer;
};

TEST_F(LongPlan, GivesWayToARepairAndIsThenMadeAgain) {
    bring_up();
    order_reroute();
    cut(uplink(3));
    finish_one_plan();
    EXPECT_EQ(cancellations(), 1U);
    finish_one_plan();
    EXPECT_FALSE(is_routed_over(uplink(3)));
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(fresh_routings, 0U);
    EXPECT_EQ(answer, "");

    finish_all_plans();
    EXPECT_EQ(fresh_routings, 1U);
    EXPECT_THAT(answer, testing::StartsWith("done"));
}

TEST_F(LongPlan, ForANewCableGivesWayToo) {
    cluster.fabric.cut(uplink(2));
    bring_up();
    cluster.fabric.restore(uplink(2));
    cluster.loop.run_for(1s);
    cut(uplink(3));
    finish_one_plan();
    finish_one_plan();
    EXPECT_FALSE(is_routed_over(uplink(3)));
    EXPECT_EQ(fresh_routings, 0U);

    finish_all_plans();
    EXPECT_EQ(fresh_routings, 1U);
    EXPECT_TRUE(is_routed_over(uplink(2)));
}

TEST_F(LongPlan, GoesOnWhenAHostLeaves) {
    bring_up();
    order_reroute();
    cut(cluster.host(9));
    finish_one_plan();
    EXPECT_EQ(cancellations(), 0U);
    EXPECT_EQ(fresh_routings, 1U);
}

TEST_F(LongPlan, GoesOnIfThereAreNoRoutesToRepair) {
    cluster.restart(station);
    cluster.loop.run_for(5s);
    cut(uplink(3));
    finish_all_plans();
    EXPECT_EQ(cancellations(), 0U);
}

TEST_F(LongPlan, ForManyNewHostsGoesOnSinceNoRepairCouldComeSooner) {
    bring_up_without_most_hosts()();
    cut(uplink(3));
    finish_one_plan();
    EXPECT_EQ(cancellations(), 0U);
    finish_one_plan();
    EXPECT_FALSE(is_routed_over(uplink(3)));
    finish_all_plans();
    EXPECT_EQ(fresh_routings, 1U);
}

TEST_F(LongPlan, IsMadeAgainAtOnceIfManyHostsCameWithTheFault) {
    const auto plug_in = bring_up_without_most_hosts();
    order_reroute();
    plug_in();
    cut(uplink(3));
    finish_all_plans();
    EXPECT_EQ(cancellations(), 1U);
    EXPECT_EQ(fresh_routings, 1U);
    EXPECT_THAT(answer, testing::StartsWith("done"));
}

struct LongPlanOnATorus : LongPlan {
    LongPlanOnATorus() : LongPlan("torus 5x5 1") {}
};

TEST_F(LongPlanOnATorus, IsMadeAgainAtOnceSinceItsEngineAllowsNoRepair) {
    const auto node = [this](const char* name) { return cluster.topology()[cluster.node(name)]; };
    const std::string layout = fmt::format("torus 5 5 1\nxp_link {0} {1}\nyp_link {0} {2}\n", node("sw00-00").guid,
                                           node("sw01-00").guid, node("sw00-01").guid);
    RoutingOptions& routing = station.config.routing;
    routing.engines = {"torus-2QoS"};
    routing.qos = routing.no_fallback = true;
    routing.torus = std::make_shared<TorusLayout>(test::value_of(read_torus_layout(layout, "torus.conf")));
    // Cluster::faults() assumes SL 0, on which a torus has credit loops.
    cluster.restart(station);
    come_to_rest();
    fresh_routings = 0;
    order_reroute();
    cut(cluster.port("sw02-02", 3));
    come_to_rest();
    EXPECT_EQ(cancellations(), 1U);
    EXPECT_EQ(fresh_routings, 1U);
    EXPECT_THAT(answer, testing::StartsWith("done"));
}

TEST_F(LongPlan, IsNotPutOffForEverByAFaultDuringEachPlan) {
    bring_up();
    order_reroute();
    // Each cable fails after the last repair is installed, so that the plan which is under way cannot know of it.
    for (std::size_t leaf = 1; leaf <= 3; ++leaf) {
        cut(uplink(leaf));
        finish_one_plan();
        finish_one_plan();
        EXPECT_FALSE(is_routed_over(uplink(leaf)));
    }
    EXPECT_EQ(fresh_routings, 0U);
    cut(uplink(4));
    finish_one_plan();
    EXPECT_EQ(cancellations(), 3U);
    EXPECT_EQ(fresh_routings, 1U);
    finish_all_plans();
    EXPECT_THAT(answer, testing::StartsWith("done"));
}

TEST_F(LongPlan, IsGivenUpWhenTheManagerStops) {
    bring_up();
    order_reroute();
    station.manager().stop();
    cluster.loop.run_for(200ms);
    finish_one_plan();
    EXPECT_EQ(station.finished, true);
    EXPECT_EQ(fresh_routings, 0U);
}

}  // namespace
}  // namespace weft
