// The waits between the waves of a transition.
#include <gtest/gtest.h>

#include "support/cluster.hpp"

namespace weft {
namespace {

class WaitingDrain : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_TRUE(cluster.settle());
        const PortRef uplink = cluster.port("leaf03-01", 5);
        station.manager().order_drain(Drain{cluster.topology()[uplink.node].guid, uplink.port},
                                      [this](const Result<Done>& outcome) { drained = bool{outcome}; });
        cluster.loop.run_for(100ms);
        ASSERT_FALSE(drained);
    }

    test::Cluster cluster{"fattree3 6"};
    test::Station& station = cluster.start();
    std::optional<bool> drained;
};

TEST_F(WaitingDrain, GivesWayToARepair) {
    cluster.fabric.cut(cluster.port("leaf00-01", 4));
    cluster.loop.run_for(50ms);
    EXPECT_EQ(cluster.faults(), "");
    cluster.loop.run_for(5s);
    EXPECT_EQ(drained, true);
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(WaitingDrain, IsNeitherHurriedNorStarvedByTraps) {
    const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    for (unsigned trap = 0; trap < 100 && !drained; ++trap) {
        cluster.fabric.set_description(cluster.host(trap % 54).node, fmt::format("renamed {}", trap));
        cluster.loop.run_for(50ms);
        if (trap < 18) {
            ASSERT_EQ(cluster.fabric.statistics().lft_sets, writes) << "old packets may still be in flight";
        }
    }
    EXPECT_EQ(drained, true);
    EXPECT_EQ(cluster.faults(), "");
}

TEST(PausedStation, DoesNothingUntilItIsResumed) {
    test::Cluster cluster("ring 4 1");
    test::Station& station = cluster.start_pausable();
    ASSERT_TRUE(cluster.settle());
    test::Cluster::pause(station);
    const std::uint64_t sent = cluster.fabric.statistics().smps;
    cluster.fabric.cut(cluster.port("sw01", 2));
    cluster.loop.run_for(15s);
    EXPECT_EQ(cluster.fabric.statistics().smps, sent);
    test::Cluster::resume(station);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
}

}  // namespace
}  // namespace weft
