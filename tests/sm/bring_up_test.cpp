#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

TEST(BringUp, WorksOnEveryShapeWithNoSettings) {
    for (const char* recipe : {"fattree2 4 2 2 2", "fattree3 4 --io-hosts 2", "fattree3 6 --fail-links 10",
                               "torus 3x4 1", "dragonfly 2 1 1", "random 12 4 1", "ring 5 1"}) {
        Cluster cluster(recipe);
        const Station& station = cluster.start();
        ASSERT_TRUE(cluster.settle()) << recipe << station.log.text();
        EXPECT_EQ(cluster.faults(), "") << recipe << station.log.text();
        EXPECT_EQ(station.log.count("SUBNET UP"), 1U) << recipe;
        EXPECT_EQ(cluster.fabric.statistics().overflows, 0U) << recipe;
    }
}

TEST(BringUp, OverwritesWhatAnEarlierManagerLeft) {
    for (const std::uint64_t seed : {1, 2, 3}) {
        Cluster cluster("fattree3 4", {.seed = seed, .leftovers = true});
        const Station& station = cluster.start();
        cluster.loop.run_for(3s);  // a new MTU costs a host its link, and the trap of its return may need repeating
        ASSERT_TRUE(cluster.settle());
        EXPECT_EQ(cluster.faults(), "") << station.log.text();
    }
}

TEST(BringUp, RunsFromASwitchWithEitherKindOfPort0) {
    for (const bool enhanced : {false, true}) {
        Topology topology = test::generated("fattree2 3 2 2");
        for (const SwitchId id : topology.switches()) topology.edit(id).enhanced_port0 = enhanced;
        Cluster cluster(topology);
        const PortRef own{topology[SwitchId{0}].node, management_port};
        const PortRef other{topology[SwitchId{1}].node, management_port};
        cluster.fabric.edit(other.node).set_capability(wire::Capability::client_reregister, true);
        const Station& station = cluster.start({}, own);
        ASSERT_TRUE(cluster.settle());
        EXPECT_EQ(cluster.fabric[other].reregistrations, enhanced ? 1U : 0U);
        EXPECT_EQ(cluster.faults(), "") << station.log.text();
        EXPECT_EQ(cluster.fabric[own].is_active(), enhanced);
    }
}

TEST(BringUp, HandlesEveryKindOfNodeAndCable) {
    Cluster cluster(test::parsed(R"(
Switch 8 "A"
[1] "two"[1]
[2] "B"[2]
[3] "B"[3]
[4] "A"[5]
[5] "A"[4]
[6] "router"[1] # lid 0 2xHDR
[8] "sharp"[1] # lid 0 4xXDR

Switch 8 "B"
[1] "two"[2]
[2] "A"[2]
[3] "A"[3]

Ca 2 "two"
[1] "A"[1]
[2] "B"[1]

Rt 1 "router"
[1] "A"[6] # lid 0 2xHDR

vendid=0x2c9
devid=0xcf09
Ca 1 "sharp" # "Aggregation Node"
[1] "A"[8] # lid 0 4xXDR
)"));
    cluster.fabric.edit(cluster.node("A")).hides_extended_speeds = true;
    const Station& station = cluster.start({}, cluster.port("two", 2));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
    EXPECT_EQ(station.log.count("2 switches, 3 host ports, 1 aggregation node, 7 cables"), 1U) << station.log.text();
    const Topology& found = *station.status().snapshot->topology;
    EXPECT_EQ(to_string(found[test::port_named(found, "A", 8)].link.rate), "4xXDR");
    EXPECT_EQ(to_string(found[test::port_named(found, "A", 6)].link.rate), "2xHDR");
}

TEST(BringUp, GivesTwoHostsBackToBackTheirPrefixBeforeActive) {
    Cluster cluster(test::parsed("Ca 1 \"a\"\n[1] \"b\"[1]\n\nCa 1 \"b\"\n[1] \"a\"[1]\n"));
    constexpr std::uint64_t prefix = 0xFEC0'0000'0000'0007;
    const Station& station = cluster.start({.subnet_prefix = prefix});
    const sim::DevicePort& far = cluster.fabric[cluster.port("b")];
    ASSERT_TRUE(cluster.loop.run_until([&] { return far.info.state >= wire::PortState::armed; }, 1s));
    EXPECT_EQ(far.info.subnet_prefix, prefix);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

TEST(BringUp, AgreesOnTheLesserMtuAndLaneCountAndSetsTheTimers) {
    Cluster cluster("fattree2 2 2 1");
    const PortRef host = cluster.host(1);
    wire::PortInfo& modest = cluster.fabric.edit(host.node).ports[host.port].info;
    modest.mtu_capacity = Mtu::bytes1024;
    modest.vl_capacity = 2;
    cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    const wire::PortInfo& facing = cluster.fabric[cluster.fabric[host].cable].info;
    EXPECT_EQ(facing.neighbour_mtu, Mtu::bytes1024);
    EXPECT_EQ(facing.operational_vls, 2);
    EXPECT_EQ(facing.head_of_queue_life, 16);
    EXPECT_EQ(cluster.fabric[host].info.subnet_timeout, 18);
    EXPECT_EQ(cluster.fabric[host].reregistrations, 1U);
    EXPECT_EQ(cluster.fabric[cluster.fabric[host].cable.node].switch_info.lifetime, 18);
}

TEST(BringUp, EnablesOrDisablesFdr10AsTold) {
    for (const std::uint8_t setting : {0, 1, 2}) {
        for (const bool before : {false, true}) {
            Cluster cluster(
                test::parsed("Ca 1 \"a\"\n[1] \"s\"[1] # lid 0 4xFDR10\n\n"
                             "vendid=0x2c9\nSwitch 4 \"s\"\n[1] \"a\"[1] # lid 0 4xFDR10\n"));
            cluster.fabric.edit(cluster.node("s")).ports[PortNum{1}].fdr10_enabled = before;
            cluster.start({.fdr10 = setting});
            ASSERT_TRUE(cluster.settle());
            EXPECT_EQ(cluster.faults(), "");
            EXPECT_EQ(cluster.fabric[cluster.port("s")].fdr10_enabled, setting == 0 ? before : setting == 1);
        }
    }
}

TEST(BringUp, SurvivesLossDuplicationAndASmallBuffer) {
    Cluster cluster("fattree3 6", {.vl15_buffer = 2, .noise = {.loss = 0.05, .duplication = 0.02}, .watchdog = true});
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle(5min)) << station.log.text();
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

TEST(BringUp, BlamesNoDeviceWhereSlowSwitchesDropBursts) {
    Cluster cluster("fattree3 8", {.device_latency = 1ms, .vl15_buffer = 4, .relay_time = 100us, .relay_buffer = 8});
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    const sim::Statistics& sent = cluster.fabric.statistics();
    EXPECT_GT(sent.overflows, 0U);
    EXPECT_LT(sent.overflows, sent.smps / 20);
    EXPECT_EQ(station.log.count("W1101"), 0U) << station.log.text();
}

TEST(BringUp, DoesNotWriteRatesAgainToASwitchThatHidesThem) {
    Cluster cluster("fattree2 2 2 1");
    const NodeId leaf = cluster.topology()[cluster.host(3)].peer.node;
    unsigned writes = 0;
    cluster.fabric.rewrite_replies(leaf, [&](const wire::Smp& request, std::vector<std::uint8_t>& reply) {
        if (request.header.attribute != wire::PortInfo::id) return;
        writes += request.header.method == wire::Method::set;
        const wire::MutableBytes payload = std::span(reply).subspan(64);
        auto info = wire::decode<wire::PortInfo>(payload);
        info.widths_enabled = 1;
        wire::encode(info, payload);
    });
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_GT(std::exchange(writes, 0), 0U);
    station.manager().order_sweep([](const OrderOutcome&) {});
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(writes, 0U);
}

TEST(BringUp, SendsNothingMoreThanPollsOnceItIsUp) {
    Cluster cluster("fattree3 4");
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.loop.run_for(15s);
    const std::uint64_t sets = cluster.fabric.statistics().sets;
    station.manager().order_sweep([](const OrderOutcome&) {});
    cluster.loop.run_for(1min);
    EXPECT_EQ(cluster.fabric.statistics().sets, sets);
}

TEST(BringUp, OnceFinishesWhenTheSubnetIsUp) {
    Cluster cluster("ring 4 1");
    const Station& station = cluster.start({.once = true});
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.finished.has_value(); }, 10s));
    EXPECT_TRUE(*station.finished);
    EXPECT_TRUE(cluster.delivers(cluster.host(1), cluster.host(3)));
}

TEST(BringUp, OnceWaitsForTheLinksThatItResets) {
    Cluster cluster("fattree2 2 2 2", {.training_time = 4s});
    Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    station.config = {.once = true, .sweep_interval = 0s, .max_operational_vls = 2};
    cluster.restart(station);
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.finished.has_value(); }, 10s));
    EXPECT_TRUE(*station.finished);
    EXPECT_TRUE(cluster.delivers(cluster.host(1), cluster.host(3))) << station.log.text();
}

TEST(BringUp, WritesNoTableThatTheVerifierRefuses) {
    Cluster cluster("ring 6 1");
    const Station& station = cluster.start({.once = true, .routing = {.engines = {"minhop"}, .no_fallback = true}});
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.finished.has_value(); }, 10s));
    EXPECT_FALSE(*station.finished);
    EXPECT_EQ(cluster.fabric.statistics().lft_sets, 0U);
    EXPECT_GE(station.log.count("credit loop"), 1U) << station.log.text();
}

TEST(BringUp, BlamesNoOtherDeviceWhileItsOwnPortIsLost) {
    Cluster cluster("fattree2 2 2 2");
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.set_power(station.at.node, false);
    cluster.loop.run_for(1min);
    EXPECT_FALSE(station.is_master());
    EXPECT_EQ(station.log.count("W1101") + station.log.count("Changed"), 0U) << station.log.text();

    cluster.fabric.set_power(station.at.node, true);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

TEST(BringUp, WaitsQuietlyForItsOwnLink) {
    Cluster cluster("fattree2 2 2 1");
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.cut(station.at);
    cluster.loop.run_for(15s);
    const std::uint64_t smps = cluster.fabric.statistics().smps;
    cluster.loop.run_for(1min);
    EXPECT_LT(cluster.fabric.statistics().smps - smps, 600U);
    EXPECT_EQ(station.log.count("W1171"), 1U) << station.log.text();

    cluster.fabric.restore(station.at);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

}  // namespace
}  // namespace weft
