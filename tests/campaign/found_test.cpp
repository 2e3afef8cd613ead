// Faults that the campaign has found, each in its smallest form.
#include <gtest/gtest.h>

#include "support/cluster.hpp"

namespace weft::test {
namespace {

void swap_cables(Cluster& cluster, PortRef one, PortRef other) {
    const PortRef first = cluster.fabric[one].cable, second = cluster.fabric[other].cable;
    cluster.fabric.connect(one, second);
    cluster.fabric.connect(other, first);
}

TEST(Found, ATrapOfTheLocalPortIsRepressed) {
    Cluster cluster("ring 3 1");
    cluster.start();
    ASSERT_TRUE(cluster.settle());
    const auto before = cluster.fabric.statistics().traps;
    cluster.fabric.set_description(cluster.host(0).node, "renamed");
    cluster.loop.run_for(5s);
    EXPECT_EQ(cluster.fabric.statistics().traps, before + 1);
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Found, NoSubnetIsUpUntilTheFirstSwitchAnswersAndThenTheManagerHasALid) {
    Cluster cluster("ring 3 1");
    const NodeId first = cluster.fabric[cluster.host(0)].cable.node;
    cluster.fabric.silence(first);
    const Station& station = cluster.start();
    cluster.loop.run_for(5s);
    EXPECT_EQ(station.log.count("SUBNET UP"), 0);
    cluster.fabric.silence(first, false);
    cluster.loop.run_for(10s);
    EXPECT_EQ(station.log.count("SUBNET UP: 3 switches"), 1);
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Found, TheManagersOwnCableMayMoveAtAnyMomentOfABringUp) {
    for (Duration moment = 50us; moment < 2ms; moment += 50us) {
        Cluster cluster("ring 4 1", {.training_time = 10us});
        cluster.start();
        cluster.loop.run_for(moment);
        swap_cables(cluster, cluster.host(0), cluster.host(2));
        cluster.loop.run_for(40s);
        EXPECT_EQ(cluster.faults(), "") << readable(moment);
    }
}

TEST(Found, TwoHostsMayChangePlacesAtAnyMomentOfABringUp) {
    for (Duration moment = 50us; moment < 2ms; moment += 50us) {
        Cluster cluster("ring 4 1", {.training_time = 10us});
        const Station& station = cluster.start();
        cluster.loop.run_for(moment);
        swap_cables(cluster, cluster.host(1), cluster.host(2));
        cluster.loop.run_for(40s);
        const Topology& believed = *station.status().snapshot->topology;
        const EndPortId host = believed.find_end_port(cluster.fabric[cluster.host(1)].guid);
        EXPECT_EQ(believed[host].lid, cluster.fabric.lid(cluster.host(1))) << readable(moment);
        EXPECT_EQ(cluster.faults(), "") << readable(moment);
    }
}

}  // namespace
}  // namespace weft::test
