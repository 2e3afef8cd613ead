// Faults that the campaign has found, each in its smallest form.
#include <gtest/gtest.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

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

TEST(Found, ACableThatIsBeingOpenedMayBounceAtAnyMoment) {
    for (Duration moment = 1us; moment < 20us; moment += 500ns) {
        Cluster cluster("fattree2 2 2 2", {.training_time = 1us});
        const PortRef near = cluster.port("leaf0001", 3), far = cluster.fabric[near].cable;
        cluster.fabric.cut(near);
        cluster.start();
        ASSERT_TRUE(cluster.settle());
        cluster.fabric.restore(near);
        cluster.loop.run_until([&] { return cluster.fabric[far].info.state == wire::PortState::armed; }, 1s);
        cluster.loop.run_for(moment);
        cluster.fabric.cut(near);
        cluster.fabric.restore(near);
        cluster.loop.run_for(5s);
        EXPECT_EQ(cluster.faults(), "") << readable(moment);
        EXPECT_LE(cluster.fabric.statistics().excused, 2) << "each end refuses once at most; " << readable(moment);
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

TEST(Found, NoLoopPassesThroughASwitchThatForwardsButDoesNotAnswer) {
    for (const bool restart : {false, true})
        for (const SwitchId id : generated("fattree3 4").switches()) {
            Cluster cluster("fattree3 4");
            Station& station = cluster.start();
            ASSERT_TRUE(cluster.settle());
            cluster.fabric.silence(cluster.topology()[id].node);
            cluster.fabric.cut(cluster.port("agg01-00", 3));
            cluster.fabric.cut(cluster.port("agg00-01", 1));
            if (restart) cluster.restart(station);
            cluster.loop.run_for(15s);
            EXPECT_EQ(cluster.fabric.refusals(), std::vector<std::string>{}) << cluster.topology().name(id);
        }
}

TEST(Found, ASwitchMayRestartAtAnyMomentOfATakeover) {
    Topology topology = generated("ring 4 1");
    topology.edit(SwitchId{2}).enhanced_port0 = true;
    for (Duration moment = 0us; moment < 2ms; moment += 50us) {
        Cluster cluster(topology, {.training_time = 10us, .keep_lids = true, .leftovers = true});
        cluster.start();
        cluster.loop.run_for(moment);
        cluster.fabric.reboot(topology[SwitchId{2}].node, 10us);
        cluster.loop.run_for(20s);
        EXPECT_EQ(cluster.faults(), "") << readable(moment);
    }
}

TEST(Found, ASlowDiscoveryDoesNotUndoWhatAnotherManagerDidMeanwhile) {
    Cluster cluster("ring 4 2");
    // The first manager waits for this host, while the second brings everything else up and is killed.
    cluster.fabric.rewrite_replies(cluster.host(7).node, [lost = false](const wire::Smp&, auto& reply) mutable {
        if (!std::exchange(lost, true)) reply.clear();
    });
    cluster.start();
    cluster.loop.run_for(10ms);
    Config hasty;
    hasty.ignore_other_managers = true;
    Station& second = cluster.start(hasty, cluster.host(4));
    cluster.loop.run_for(10ms);
    Cluster::kill(second);
    EXPECT_FALSE(cluster.loop.run_until([&] { return !cluster.delivers(cluster.host(2), cluster.host(5)); }, 1s));
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Found, AMasterWhoseLinkHasBouncedBelievesNothingThatItKnew) {
    Cluster cluster("ring 4 2");
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.flap(cluster.host(0), 10ms, 1);
    // As another manager might have, meanwhile.
    std::ranges::fill(cluster.fabric.edit(cluster.node("sw02")).lft, no_port);
    cluster.loop.run_for(12s);
    EXPECT_EQ(station.status().term, 2);
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Found, ASwitchThatHidesItsTableIsSetAsideAndThenTakenBack) {
    Cluster cluster("ring 4 2");
    Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    const NodeId shy = cluster.node("sw02");
    cluster.fabric.rewrite_replies(shy, [&](const wire::Smp& request, auto& reply) {
        if (request.header.attribute != wire::LftBlock::id) return;
        reply.clear();
        cluster.fabric.silence(shy);
    });
    cluster.restart(station);
    cluster.loop.run_for(5s);
    EXPECT_EQ(station.log.count("E1113"), 1);
    cluster.fabric.rewrite_replies(shy, {});
    cluster.fabric.silence(shy, false);
    cluster.loop.run_for(60s);
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Found, ASwitchComesUpWhileAnotherHasBeenSilentSinceARestart) {
    Cluster cluster("fattree2 4 2 2");
    Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.silence(cluster.node("leaf0003"));
    cluster.restart(station);
    cluster.loop.run_for(3s);
    cluster.fabric.reboot(cluster.node("leaf0001"));
    // Passes that take no time would never let the limit come.
    unsigned events = 0;
    ASSERT_FALSE(cluster.loop.run_until([&] { return ++events > 50'000; }, 3s));
    EXPECT_TRUE(cluster.delivers(cluster.host(2), cluster.host(7)));
}

TEST(Found, NoLoopPassesThroughTwoSwitchesThatAreSilentAtARestart) {
    for (const auto* first : {"leaf00-00", "leaf01-01"})
        for (const SwitchId second : generated("fattree3 4 3").switches()) {
            Cluster cluster("fattree3 4 3");
            Station& station = cluster.start({}, cluster.host(10));
            ASSERT_TRUE(cluster.settle());
            cluster.fabric.silence(cluster.node(first));
            cluster.fabric.silence(cluster.topology()[second].node);
            cluster.fabric.cut(cluster.port("agg01-00", 4));
            cluster.restart(station);
            cluster.loop.run_for(5s);
            EXPECT_EQ(cluster.fabric.refusals(), std::vector<std::string>{}) << cluster.topology().name(second);
        }
}

TEST(Found, NoLoopPassesThroughTwoSilentNeighboursOnARing) {
    for (unsigned first = 1; first < 5; ++first) {
        Cluster cluster("ring 6 1");
        Config config;
        config.routing.engines = {"nue"};
        Station& station = cluster.start(config);
        ASSERT_TRUE(cluster.settle());
        for (const unsigned number : {first, first + 1})
            cluster.fabric.silence(cluster.node(fmt::format("sw{:02}", number)));
        cluster.restart(station);
        cluster.loop.run_for(5s);
        EXPECT_EQ(cluster.fabric.refusals(), std::vector<std::string>{}) << first;
    }
}

}  // namespace
}  // namespace weft::test
