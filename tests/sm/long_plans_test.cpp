// What happens while a plan takes long. The planning loop stands still until a test lets it run.
#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/orders.hpp"

namespace weft {
namespace {

class LongPlan : public testing::Test {
protected:
    LongPlan() {
        station.planning = &planning;
        station.config.routing.progress = [this](std::string_view stage, double) {
            fresh_routings += stage == "verifying" ? 1 : 0;
        };
    }

    void finish_one_plan() {
        planning.run_for(1ms);
        cluster.loop.run_for(200ms);
    }
    void finish_all_plans() {
        for (int round = 0; round < 100; ++round) finish_one_plan();
        ASSERT_TRUE(cluster.settle());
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
    [[nodiscard]] bool is_routed_over(PortRef end) const {
        return std::ranges::count(cluster.fabric[end.node].lft, end.port) > 0;
    }
    [[nodiscard]] std::size_t cancellations() const { return station.log.count("while routes were being planned"); }

    EventLoop planning{EventLoop::Time::simulated};
    test::Cluster cluster{"fattree2 8 4 4"};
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

TEST_F(LongPlan, IsNotPutOffForEverByAFaultDuringEachPlan) {
    bring_up();
    order_reroute();
    for (std::size_t leaf = 1; leaf < 8; ++leaf) {
        EXPECT_EQ(fresh_routings, 0U);
        cut(uplink(leaf));
        finish_one_plan();
    }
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
