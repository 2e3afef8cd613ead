#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

class LivingFabric : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(cluster.settle()); }
    void TearDown() override { EXPECT_EQ(cluster.faults(excused), "") << station.log.text(); }

    // What the manager sends until it has settled again.
    sim::Statistics cost_of(const std::function<void()>& event) {
        const sim::Statistics before = cluster.fabric.statistics();
        event();
        EXPECT_TRUE(cluster.settle());
        const sim::Statistics& after = cluster.fabric.statistics();
        return {.smps = after.smps - before.smps, .lft_sets = after.lft_sets - before.lft_sets};
    }

    [[nodiscard]] std::size_t routes_over(PortRef port) const {
        const sim::Device& device = cluster.fabric[port.node];
        return std::ranges::count(device.lft, port.port);
    }

    // Checks after every event in the fabric that these two can still talk.
    bool never_loses(PortRef from, const std::vector<PortRef>& hosts, Duration period) {
        return !cluster.loop.run_until(
            [&] { return !std::ranges::all_of(hosts, [&](PortRef to) { return cluster.delivers(from, to); }); },
            period);
    }

    Cluster cluster{"fattree3 6"};
    Station& station = cluster.start({.sweep_interval = 0s});
    PortRef uplink = cluster.port("leaf03-01", 5);
    NodeId spine = cluster.node("spine01-01");
    std::vector<PortRef> hosts_behind_uplink{cluster.host(30), cluster.host(31), cluster.host(32)};
    std::vector<NodeId> excused;
    const OrderCompletion unheeded = [](const OrderOutcome&) {};
};

TEST_F(LivingFabric, ACutCableCostsTwoSwitchReadsAndTheBlocksThatChange) {
    const Instant cut = cluster.loop.now();
    const auto cost = cost_of([&] { cluster.fabric.cut(uplink); });
    EXPECT_EQ(station.status().plan->kind, PlanKind::repaired);
    EXPECT_LT(cost.smps - cost.lft_sets, 80U);
    EXPECT_LT(cost.lft_sets, 60U);
    EXPECT_EQ(station.status().smps.timeouts, 0U);
    EXPECT_LT(cluster.loop.now() - cut, 100ms);
    EXPECT_EQ(station.log.count(" is down. Routing repaired"), 1U) << station.log.text();
}

TEST_F(LivingFabric, EachEndOfACutCableIsReadOnceThoughItsTrapComesLate) {
    const NodeId far = cluster.topology()[uplink].peer.node;
    cluster.fabric.edit(far).latency = 60us;
    unsigned reads = 0;
    cluster.fabric.rewrite_replies(far, [&](const wire::Smp& request, std::vector<std::uint8_t>&) {
        reads += request.header.attribute == wire::NodeDescription::id;
    });
    cost_of([&] { cluster.fabric.cut(uplink); });
    EXPECT_EQ(reads, 1U);
    cluster.fabric.rewrite_replies(far, {});
}

TEST_F(LivingFabric, ASwitchsNewSystemGuidIsNoticed) {
    cluster.fabric.edit(spine).node_info.system_guid = Guid{77};
    cost_of([&] { station.manager().order_sweep(unheeded); });
    const Topology& known = *station.status().snapshot->topology;
    EXPECT_EQ(known[known.find_node(cluster.topology()[spine].guid)].system_guid, Guid{77});
}

TEST_F(LivingFabric, AReturningCableIsUsedAgainAndLosesNoPacket) {
    const std::size_t routes = routes_over(uplink);
    cost_of([&] { cluster.fabric.cut(uplink); });
    cluster.fabric.restore(uplink);
    EXPECT_TRUE(never_loses(cluster.host(1), hosts_behind_uplink, 100ms));
    EXPECT_EQ(routes_over(uplink), routes);
}

TEST_F(LivingFabric, AHostThatLeavesKeepsItsLidAndItsRoutes) {
    const PortRef host = cluster.host(20);
    const Lid lid = cluster.fabric.lid(host);
    EXPECT_EQ(cost_of([&] { cluster.fabric.set_power(host.node, false); }).lft_sets, 0U);
    const auto cost = cost_of([&] { cluster.fabric.set_power(host.node, true); });
    EXPECT_EQ(cost.lft_sets, 0U);
    EXPECT_LT(cost.smps, 40U);
    EXPECT_EQ(cluster.fabric.lid(host), lid);
}

TEST_F(LivingFabric, OneTrapRevealsADeadSwitchWhole) {
    // Only one of its neighbours can still tell.
    const PortRef witness = cluster.fabric[{spine, PortNum{1}}].cable;
    for (const SwitchId id : cluster.topology().switches())
        if (const NodeId node = cluster.topology()[id].node; node != witness.node)
            cluster.fabric.edit(node).ports[management_port].info.sm_lid = Lid{0xBFFE};
    cluster.fabric.set_power(spine, false);
    ASSERT_TRUE(cluster.settle());
    const Topology& known = *station.status().snapshot->topology;
    EXPECT_FALSE(known[test::switch_named(known, "spine01-01")].present);
    EXPECT_EQ(station.status().smps.timeouts, 0U);
    station.manager().order_sweep(unheeded);
    ASSERT_TRUE(cluster.settle());
}

TEST_F(LivingFabric, AReturningSwitchIsLoadedAndUsedAndLosesNoPacket) {
    const PortRef toward_spine = cluster.fabric[{spine, PortNum{1}}].cable;
    const std::size_t routes = routes_over(toward_spine);
    cost_of([&] { cluster.fabric.set_power(spine, false); });
    cluster.fabric.set_power(spine, true);
    EXPECT_TRUE(never_loses(cluster.host(1), hosts_behind_uplink, 100ms));
    EXPECT_EQ(routes_over(toward_spine), routes);
}

TEST_F(LivingFabric, ARebootThatNoTrapShowsIsFoundByThePoll) {
    station.config = {.sweep_on_trap = false};
    cluster.restart(station);
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.reboot(cluster.node("leaf02-00"));
    cluster.loop.run_for(11s);
    EXPECT_EQ(station.log.count("leaf02-00 lost its tables"), 1U) << station.log.text();
}

TEST_F(LivingFabric, ARestartWritesNoTable) {
    cost_of([&] { cluster.fabric.cut(uplink); });
    EXPECT_EQ(cost_of([&] { cluster.restart(station); }).lft_sets, 0U);
    EXPECT_EQ(station.status().plan->kind, PlanKind::adopted);
    EXPECT_EQ(cluster.fabric[cluster.host(9)].reregistrations, 2U);
}

TEST_F(LivingFabric, ADrainedCableLosesItsRoutesButNoPacketAndStaysDrainedOverARestart) {
    const Drain drain{cluster.topology()[uplink.node].guid, uplink.port};
    station.manager().order_drain(drain, unheeded);
    EXPECT_TRUE(never_loses(cluster.host(1), hosts_behind_uplink, 4s));
    EXPECT_EQ(routes_over(uplink) + routes_over(cluster.fabric[uplink].cable), 0U);

    cost_of([&] { cluster.restart(station); });
    EXPECT_EQ(routes_over(uplink), 0U);
    cost_of([&] { station.manager().order_undrain(drain, unheeded); });
    EXPECT_GT(routes_over(uplink), 0U);
}

TEST_F(LivingFabric, ADrainedSwitchCarriesNoHostButCanStillBeReached) {
    cost_of([&] { station.manager().order_drain(Drain{cluster.topology()[spine].guid}, unheeded); });
    EXPECT_EQ(cluster.faults(), "");
    cluster.fabric.set_power(spine, false);
    for (std::size_t from = 0; from < 54; from += 3)
        for (std::size_t to = 1; to < 54; ++to)
            ASSERT_TRUE(from == to || cluster.delivers(cluster.host(from), cluster.host(to)));
    ASSERT_TRUE(cluster.settle());
}

TEST_F(LivingFabric, AFlappingCableIsHeldOutWhileASwitchComesUpAndIsReleasedByItself) {
    cost_of([&] { cluster.fabric.set_power(spine, false); });
    cluster.fabric.flap(uplink, 100ms, 100);
    cluster.loop.run_for(2s);
    cluster.fabric.set_power(spine, true);
    cluster.loop.run_for(1s);
    EXPECT_TRUE(cluster.fabric[(PortRef{spine, PortNum{1}})].is_active());

    const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    EXPECT_TRUE(never_loses(cluster.host(1), hosts_behind_uplink, 8s));
    EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes);
    EXPECT_EQ(station.log.count("W1112"), 1U);
    EXPECT_LT(station.log.count("Changed"), 15U) << station.log.text();
    EXPECT_EQ(routes_over(uplink), 0U);

    cluster.loop.run_for(15s);
    EXPECT_GT(routes_over(uplink), 0U);
}

TEST_F(LivingFabric, AFlappingCableThatHostsDependOnStaysInUse) {
    cost_of([&] {
        cluster.fabric.cut(cluster.port("leaf03-01", 4));
        cluster.fabric.cut(cluster.port("leaf03-01", 6));
    });
    cluster.fabric.flap(uplink, 100ms, 6);
    cluster.loop.run_for(2s);
    EXPECT_TRUE(cluster.delivers(cluster.host(1), cluster.host(30)));
}

TEST_F(LivingFabric, ASwitchThatFallsSilentIsRoutedAroundAndTakenBack) {
    station.config = {};
    cost_of([&] { cluster.restart(station); });
    const PortRef toward_spine = cluster.fabric[{spine, PortNum{4}}].cable;
    cluster.fabric.silence(spine);
    cluster.loop.run_for(20s);
    EXPECT_LE(routes_over(toward_spine), 1U);
    EXPECT_EQ(station.log.count("W1101 spine01-01 does not answer"), 1U) << station.log.text();

    cluster.fabric.silence(spine, false);
    cluster.loop.run_for(40s);
    EXPECT_GT(routes_over(toward_spine), 1U);
    EXPECT_EQ(station.log.count("spine01-01 works again"), 1U) << station.log.text();
}

TEST_F(LivingFabric, ASilentLeafKeepsItsHostsAndDoesNotStopARepair) {
    station.config = {};
    cost_of([&] { cluster.restart(station); });
    cluster.fabric.silence(cluster.node("leaf05-02"));
    cluster.loop.run_for(20s);
    EXPECT_EQ(cluster.faults(), "");
    cluster.fabric.cut(uplink);
    cluster.loop.run_for(100ms);
    for (const PortRef to : hosts_behind_uplink) EXPECT_TRUE(cluster.delivers(cluster.host(1), to));
    cluster.fabric.silence(cluster.node("leaf05-02"), false);
    cluster.loop.run_for(40s);
}

TEST_F(LivingFabric, ATrapFloodIsSaidOnceAndHidesNoFault) {
    for (int trap = 0; trap < 3000; ++trap) {
        cluster.fabric.raise_port_trap(uplink, wire::TrapNumber::link_integrity);
        cluster.loop.run_for(1ms);
    }
    EXPECT_EQ(station.log.count("W1161 leaf03-01 port 5, cabled to agg03-01"), 1U) << station.log.text();
    EXPECT_EQ(station.log.count("W1160"), 1U);
    cluster.fabric.cut(cluster.host(31));
    cluster.loop.run_for(3s);
    EXPECT_EQ(station.log.count("node00031 (leaf03-01 port 2) left"), 1U) << station.log.text();
}

TEST_F(LivingFabric, ANewDescriptionIsReadOnItsTrap) {
    const auto cost = cost_of([&] { cluster.fabric.set_description(cluster.host(9).node, "renamed"); });
    EXPECT_LT(cost.smps, 10U);
    EXPECT_TRUE(test::node_named(*station.status().snapshot->topology, "renamed"));
}

}  // namespace
}  // namespace weft
