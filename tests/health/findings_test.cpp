// The list of a real daemon on a simulated fabric, across restarts and takeovers.
#include <gmock/gmock.h>

#include "health/host_health.hpp"
#include "health/rails.hpp"
#include "support/health.hpp"
#include "support/orders.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

// The master is on gpu01's first rail. Its standby, if it has one, is on gpu04's last.
class Health : public testing::Test {
public:
    void start(bool with_standby = false) {
        master = &cluster.add_station({.priority = 9, .performance = {.enabled = true}}, cluster.host(0));
        if (with_standby) {
            standby = &cluster.add_station({.priority = 1, .performance = {.enabled = true}}, cluster.host(15));
            cluster.make_peers();
        }
        for (Station& station : cluster.stations) {
            cluster.restart(station);
            rest();
        }
        ASSERT_EQ(report()->summary(), "subnet up, all well");
    }

    void rest(Duration time = 1s) {
        cluster.loop.run_for(time);
        ASSERT_TRUE(cluster.settle());
        cluster.loop.run_for(1s);
    }
    void restart() {
        cluster.restart(*master);
        rest();
    }
    void take_over() {
        Cluster::kill(*master);
        master = standby;
        ASSERT_TRUE(cluster.loop.run_until([this] { return master->status().subnet_is_up; }, 2min));
        rest();
    }
    void read_counters() {
        master->daemon->counters().sweep();
        rest();
    }
    void accept(std::size_t at = 0) {
        EXPECT_THAT(order(cluster, *master, &Manager::order_acceptance,
                          health::acceptance_of({report()->findings->all.at(at)})),
                    StartsWith("done"));
    }
    std::uint64_t& symbol_errors(PortRef at) {
        return cluster.fabric.edit(at.node).ports[at.port][wire::Counter::symbol_errors];
    }

    std::shared_ptr<const health::Report> report() { return health_report(cluster, *master); }
    std::string listed() { return lines_of(report()->findings->all); }
    // As `weft host` has it: nothing is asked of the manager.
    [[nodiscard]] std::string host(std::string_view name) const {
        const auto prepared = master->daemon->health().latest();
        const Host* found = find_host(*prepared, name);
        return found != nullptr ? health_of(*prepared, *found).summary : "unknown";
    }

    Cluster cluster{railed(4, 4)};
    sim::Fabric& fabric = cluster.fabric;
    Station *master = nullptr, *standby = nullptr;
    PortRef trunk = cluster.port("leaf0001", 5), rail = cluster.port("gpu02 mlx5_2");
};

TEST_F(Health, TwoCablesDownAndOneFailingOutlastARestartAndATakeover) {
    start(true);
    read_counters();
    fabric.cut(trunk);
    fabric.cut(rail);
    symbol_errors(cluster.port("leaf0002", 6)) = 900;
    read_counters();
    EXPECT_EQ(report()->summary(), "1 host with a cable down, 1 cable down, 1 cable failing");
    const health::Findings before = report()->findings->all;
    EXPECT_EQ(health_report(cluster, *standby)->summary(), "standing by; " + report()->summary());

    restart();
    EXPECT_EQ(report()->findings->all, before);
    take_over();
    EXPECT_THAT(listed(), HasSubstr(lines_of(before)));
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: FAIL, 3 of 4 rails up: W7503 gpu02 has lost 1 of its 4 rails"));
    EXPECT_THAT(host("GPU03"), StartsWith("gpu03: OK, 4 of 4 rails up"));
}

TEST_F(Health, SeesWhatBrokeAndWhatWasMendedWhileNoManagerRan) {
    start();
    read_counters();
    fabric.cut(trunk);
    symbol_errors(cluster.port("leaf0002", 6)) = 900;
    read_counters();
    Cluster::kill(*master);
    fabric.restore(trunk);
    symbol_errors(cluster.port("leaf0002", 6)) = 0;
    fabric.cut(rail);
    restart();
    read_counters();
    EXPECT_EQ(report()->summary(), "1 host with a cable down");
}

TEST_F(Health, ALostLeafIsOneFindingThatNamesItsHosts) {
    start();
    fabric.set_power(cluster.node("leaf0002"), false);
    rest();
    const std::string lost = "critical W7502 The switch leaf0002 is lost, with the cables of 4 hosts: gpu[01-04].\n";
    EXPECT_EQ(listed(), lost);
    restart();
    EXPECT_EQ(listed(), lost);
    EXPECT_THAT(host("gpu04"), StartsWith("gpu04: FAIL, 3 of 4 rails up: W7502"));
    fabric.set_power(cluster.node("leaf0002"), true);
    rest();
    EXPECT_EQ(listed(), "");
}

TEST_F(Health, BothSidesKnowWhenTheMastersOwnLeafIsLost) {
    start(true);
    fabric.set_power(cluster.node("leaf0000"), false);
    cluster.loop.run_for(2min);
    EXPECT_THAT(report()->summary(), testing::Not(HasSubstr("all well")));
    EXPECT_THAT(lines_of(health_report(cluster, *standby)->findings->all),
                HasSubstr("W7502 The switch leaf0000 is lost, with the cables of 4 hosts"));
}

TEST_F(Health, AFlappingRailFailsItsHostForAWhile) {
    start();
    fabric.flap(rail, 2s, 6);
    rest(30s);
    EXPECT_EQ(report()->summary(), "1 cable flapping");
    restart();
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: FAIL, 4 of 4 rails up: W7508"));
    rest(6min);
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: OK"));
}

TEST_F(Health, AReplacedCableWhoseCountersWereResetIsWell) {
    start();
    read_counters();
    symbol_errors(trunk) = 900;
    read_counters();
    EXPECT_EQ(report()->summary(), "1 cable failing");
    fabric.cut(trunk);
    rest();
    read_counters();
    fabric.restore(trunk);
    rest();
    symbol_errors(trunk) = 0;
    read_counters();
    EXPECT_EQ(listed(), "");
}

TEST_F(Health, ADrainedSpineThatIsSwitchedOffIsNoFault) {
    start();
    const NodeId spine = cluster.node("spine0001");
    ASSERT_THAT(order(cluster, *master, &Manager::order_drain, Drain{cluster.topology()[spine].guid, management_port}),
                StartsWith("done"));
    fabric.set_power(spine, false);
    for (int run = 0; run < 2; ++run) {
        rest();
        EXPECT_EQ(listed(), "planned W7502 The switch spine0001 is off.\nplanned W7540 spine0001 is drained.\n");
        EXPECT_EQ(report()->verdict(), health::Verdict::well);
        restart();
    }
    fabric.set_power(cluster.node("leaf0002"), false);
    rest();
    EXPECT_EQ(report()->summary(), "1 switch lost");
}

TEST_F(Health, APortThatAnotherToolDisabledIsCalledSoAfterARestart) {
    start();
    fabric.cut(trunk);
    fabric.edit(trunk.node).ports[trunk.port].info.physical_state = wire::PhysicalState::disabled;
    rest();
    EXPECT_EQ(report()->summary(), "1 cable disabled");
    restart();
    EXPECT_EQ(report()->summary(), "1 cable disabled");
}

TEST_F(Health, ASilentSwitchIsOneFindingBeforeAndAfterARestart) {
    start();
    fabric.silence(cluster.node("leaf0002"));
    rest(30s);
    EXPECT_THAT(listed(), HasSubstr("critical W7506 leaf0002"));
    restart();
    rest(30s);
    EXPECT_THAT(listed(), HasSubstr("critical W7502 The switch leaf0002 is silent"));
    EXPECT_THAT(listed(), testing::Not(HasSubstr("W7506")));
}

TEST_F(Health, WhatIsReplacedInItsPlaceIsWell) {
    start();
    const NodeId leaf = cluster.node("leaf0002");
    for (const NodeId node : {leaf, cluster.node("gpu03 mlx5_1")}) {
        fabric.set_power(node, false);
        rest();
        fabric.set_guid(node, Guid{0x7000U + (16U * node.value())});
        fabric.cut(rail);
        fabric.set_power(node, true);
        rest();
    }
    EXPECT_THAT(listed(), MatchesRegex("warning W7503 gpu02 has lost 1 of its 4 rails: [^\n]* to leaf0002 port 2.\n"));
    fabric.restore(rail);
    rest();
    EXPECT_EQ(listed(), "");
}

TEST_F(Health, AMovedHostIsWellButTheOneWhosePlaceItTookIsMissed) {
    start();
    const PortRef other = cluster.port("gpu03 mlx5_2"), place = fabric[rail].cable, other_place = fabric[other].cable;
    const LinkRate rate = fabric[rail].rate;
    fabric.connect(other, place, rate);
    rest();
    EXPECT_THAT(listed(), MatchesRegex("warning W7503 gpu02 [^\n]*\n"));
    fabric.connect(rail, other_place, rate);
    rest();
    EXPECT_EQ(listed(), "");
}

TEST_F(Health, ARetiredCableIsMissedAgainOnlyAfterItHasReturned) {
    start(true);
    fabric.cut(rail);
    rest();
    accept();
    take_over();
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: OK, 3 of 3 rails up"));
    fabric.restore(rail);
    rest();
    EXPECT_TRUE(master->storage->journal().read(store::Topic::accepted).empty());
    fabric.cut(rail);
    rest();
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: FAIL, 3 of 4"));
}

TEST_F(Health, AnAcceptedSlowLinkIsAFaultAgainWhenItGetsWorse) {
    start();
    const PortRef place = fabric[rail].cable;
    const Speed speed = fabric[rail].rate.speed;
    fabric.connect(rail, place, {Width::x2, speed});
    rest();
    EXPECT_EQ(report()->summary(), "1 cable degraded");
    accept();
    fabric.cut(rail);
    rest();
    fabric.restore(rail);
    restart();
    EXPECT_THAT(listed(), StartsWith("accepted W7510"));
    EXPECT_THAT(host("gpu02"), StartsWith("gpu02: OK"));
    fabric.connect(rail, place, {Width::x1, speed});
    rest();
    EXPECT_EQ(report()->summary(), "1 cable degraded");
}

TEST_F(Health, IsNotWellBeforeTheFabricIsCheckedOrWithSweepsOff) {
    start();
    cluster.restart(*master);
    EXPECT_EQ(report()->verdict(), health::Verdict::unchecked);
    rest();
    ASSERT_THAT(order(cluster, *master, &Manager::set_sweeping, false), StartsWith("done"));
    EXPECT_EQ(report()->summary(), "sweeps are off");
}

TEST_F(Health, AFabricAtRestIsNeitherSurveyedNorStoredAgain) {
    start();
    fabric.cut(trunk);
    rest(15s);
    const auto before = report();
    const std::uint64_t written = master->storage->journal().last();
    rest(1min);
    EXPECT_EQ(report()->survey, before->survey);
    EXPECT_EQ(master->storage->journal().last(), written);
}

}  // namespace
}  // namespace weft::test
