#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;
using wire::SmState;

class Election : public testing::Test {
protected:
    Station& start_second(Config config = {}) {
        Station& station = cluster.start(std::move(config), cluster.host(7));
        rest();
        return station;
    }
    void rest() {
        cluster.loop.run_for(2s);
        EXPECT_TRUE(cluster.settle());
    }
    [[nodiscard]] std::string logs() const {
        return cluster.stations.front().log.text() + "--\n" + cluster.stations.back().log.text();
    }

    // Sends a Set(SMInfo) from another host, as `sminfo` does.
    void order(const Station& to, wire::SmControl control, wire::SmInfo sender) {
        const auto agent =
            cluster.fabric.register_agent(cluster.host(3), {wire::MadClass::lid_routed}, [](const Incoming&) {});
        const wire::Smp smp{.header = {.mad_class = wire::MadClass::lid_routed,
                                       .method = wire::Method::set,
                                       .attribute = wire::SmInfo::id,
                                       .modifier = static_cast<std::uint32_t>(control)},
                            .payload = wire::payload_of(sender)};
        ASSERT_EQ(agent->send({.lid = cluster.fabric.lid(to.at)}, wire::to_mad(smp), {100ms}), std::errc{});
        rest();
    }

    Cluster cluster{"fattree2 4 2 2"};
    Station& first = cluster.start({.priority = 5});

    void SetUp() override { ASSERT_TRUE(cluster.settle()); }
    void TearDown() override { EXPECT_EQ(cluster.faults(), "") << logs(); }
};

TEST_F(Election, ALesserManagerStandsByAndWritesNothing) {
    const Station& second = start_second();
    cluster.loop.run_for(1min);
    EXPECT_EQ(second.status().state, SmState::standby);
    EXPECT_EQ(second.status().smps.sets, 0U);
    EXPECT_EQ(second.status().term, 1U);
    EXPECT_EQ(first.log.count("The manager at node00007"), first.log.count("The manager at"));
    EXPECT_GE(first.log.count("The manager at node00007"), 1U);
}

TEST_F(Election, AGreaterManagerIsHandedTheFabricAndMovesNoRoute) {
    const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    const Station& second = start_second({.priority = 9});
    EXPECT_TRUE(second.is_master()) << logs();
    EXPECT_EQ(first.status().state, SmState::standby);
    EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes);
    EXPECT_EQ(cluster.fabric[cluster.host(3)].reregistrations, 2U);
}

TEST_F(Election, AtEqualPriorityTheLowerGuidWins) {
    const Station& second = start_second({.priority = 5});
    EXPECT_EQ(second.is_master(), cluster.fabric[second.at].guid < cluster.fabric[first.at].guid);
}

TEST_F(Election, ACleanStopHandsOverAtOnce) {
    const Station& second = start_second();
    first.manager().stop();
    EXPECT_TRUE(cluster.loop.run_until([&] { return second.status().subnet_is_up; }, 50ms)) << logs();
    EXPECT_EQ(first.finished, true);
    Cluster::kill(first);
    rest();
}

TEST_F(Election, ADeadMasterIsReplacedWithinThreeSeconds) {
    const Station& second = start_second();
    Cluster::kill(first);
    EXPECT_TRUE(cluster.loop.run_until([&] { return second.status().subnet_is_up; }, 3s)) << logs();
}

TEST_F(Election, AHungMasterIsReplacedWithinThreeSeconds) {
    const Station& second = start_second();
    // Its port still has IsSM set, and takes the requests.
    first.daemon.reset();
    first.transport->start([](const Incoming&) {});
    cluster.fabric.set_is_sm(first.at, true);
    EXPECT_TRUE(cluster.loop.run_until([&] { return second.status().subnet_is_up; }, 3s)) << logs();
}

TEST_F(Election, ALossyFabricDeposesNobody) {
    const Station& second = start_second();
    cluster.fabric.set_noise({.loss = 0.1});
    EXPECT_FALSE(cluster.loop.run_until([&] { return second.is_master(); }, 5min)) << logs();
    cluster.fabric.set_noise({});
    rest();
}

TEST_F(Election, ASplitFabricEndsWithOneMasterAndUniqueLids) {
    cluster.fabric.set_power(cluster.host(6).node, false);
    cluster.fabric.set_power(cluster.host(2).node, false);
    const Station& second = start_second();
    const std::array uplinks{cluster.port("leaf0003", 3), cluster.port("leaf0003", 4)};
    for (const PortRef uplink : uplinks) cluster.fabric.cut(uplink);
    cluster.fabric.set_power(cluster.host(6).node, true);
    cluster.fabric.set_power(cluster.host(2).node, true);
    cluster.loop.run_for(10s);
    ASSERT_TRUE(first.is_master() && second.is_master()) << logs();
    const unsigned reregistrations = cluster.fabric[cluster.host(6)].reregistrations;

    for (const PortRef uplink : uplinks) cluster.fabric.restore(uplink);
    rest();
    EXPECT_TRUE(first.is_master());
    EXPECT_GT(cluster.fabric[cluster.host(6)].reregistrations, reregistrations);
}

TEST_F(Election, AManagerWithAnotherKeyIsAnnouncedAndNeverHandedTheFabric) {
    const Station& second = start_second({.priority = 15, .sm_key = 7});
    EXPECT_TRUE(first.is_master());
    EXPECT_EQ(second.status().smps.sets, 0U);
    EXPECT_GE(first.log.count("W1150 A manager at node00007"), 1U) << logs();
}

TEST_F(Election, TheAllowListDecidesWhoMayTakeOver) {
    first.config.allowed_managers = {cluster.fabric[first.at].guid};
    cluster.restart(first);
    rest();
    start_second({.priority = 15});
    EXPECT_TRUE(first.is_master());
    EXPECT_GE(first.log.count("is not among the allowed managers"), 1U) << logs();
}

TEST_F(Election, AHandoverThatIsRefusedIsNotTriedAgainUntilThatManagerRestarts) {
    Station& second = start_second({.allowed_managers = {Guid{1}}});
    second.config.priority = 15;
    second.manager().reconfigure(std::make_shared<const Config>(second.config));
    cluster.loop.run_for(1min);
    EXPECT_TRUE(first.is_master());
    EXPECT_EQ(first.log.count("W1173"), 1U) << logs();

    second.config.allowed_managers = {};
    cluster.restart(second);
    rest();
    EXPECT_TRUE(second.is_master()) << logs();
}

TEST_F(Election, NothingIsWrittenBesideAStrayMasterAndTheFabricIsTakenBackAfterIt) {
    Station& stray = cluster.start({.sm_key = 7, .ignore_other_managers = true}, cluster.host(7));
    cluster.loop.run_for(15s);
    ASSERT_EQ(first.log.count("W1172"), 1U) << logs();
    const std::uint64_t reregistrations = cluster.fabric[cluster.host(3)].reregistrations;
    cluster.loop.run_for(2min);
    EXPECT_EQ(cluster.fabric[cluster.host(3)].reregistrations, reregistrations);
    Cluster::kill(stray);
    cluster.loop.run_for(15s);
}

TEST_F(Election, OfTwoStandbysOnlyOneReplacesAHungMaster) {
    for (const Duration stagger : {0ms, 130ms, 270ms}) {
        Cluster other("fattree2 4 2 2");
        Station& master = other.start({.priority = 9});
        ASSERT_TRUE(other.settle());
        const Station& low = other.start({.priority = 1}, other.host(3));
        other.loop.run_for(stagger);
        const Station& high = other.start({.priority = 2}, other.host(6));
        other.loop.run_for(3s);
        master.daemon.reset();
        master.transport->start([](const Incoming&) {});
        other.fabric.set_is_sm(master.at, true);
        EXPECT_FALSE(other.loop.run_until([&] { return low.is_master() && high.is_master(); }, 10s));
        EXPECT_TRUE(high.is_master());
    }
}

TEST_F(Election, AStandbyObeysOnlyAMasterWithTheKey) {
    const Station& second = start_second();
    order(second, wire::SmControl::disable, {.guid = Guid{1}, .key = 2, .state = SmState::master});
    order(second, wire::SmControl::handover, {.guid = Guid{1}, .key = 1, .state = SmState::standby});
    EXPECT_EQ(second.status().state, SmState::standby);
    order(second, wire::SmControl::disable, {.guid = Guid{1}, .key = 1, .state = SmState::master});
    EXPECT_EQ(second.status().state, SmState::inactive);
    order(second, wire::SmControl::standby, {.guid = Guid{1}, .key = 1, .state = SmState::master});
    EXPECT_EQ(second.status().state, SmState::standby);
}

// Another maker's manager: it answers Get(SMInfo), and does nothing else.
class Stranger {
public:
    Stranger(Cluster& cluster, PortRef at, wire::SmInfo shown) : info(shown), port_(cluster.fabric.open_port(at)) {
        info.guid = cluster.fabric[at].guid;
        port_->start([this](const Incoming& incoming) { answer(incoming); });
        EXPECT_TRUE(port_->set_is_sm(true));
    }

    wire::SmInfo info;
    unsigned handovers = 0;

private:
    // As older OpenSMs do, it shows its key to masters only.
    void answer(const Incoming& incoming) {
        const auto request = wire::decode<wire::Smp>(incoming.bytes);
        if (request.header.attribute != wire::SmInfo::id) return;
        wire::SmInfo shown = info;
        if (wire::decode<wire::SmInfo>(request.payload).state != SmState::master) shown.key = 0;
        if (request.header.method == wire::Method::set) {
            ++handovers;
            info.state = SmState::master;
        }
        port_->send(incoming.from, wire::to_mad(wire::response_to(request, {}, wire::payload_of(shown))), {});
    }

    std::unique_ptr<Transport> port_;
};

TEST(AnotherMakersManager, IsHandedTheFabricThoughItShowsItsKeyOnlyToMasters) {
    Cluster cluster("fattree2 4 2 2");
    const Stranger stranger(cluster, cluster.host(7), {.key = 1, .priority = 9, .state = SmState::standby});
    const Station& station = cluster.start();
    cluster.loop.run_for(3s);
    EXPECT_EQ(stranger.handovers, 1U);
    EXPECT_EQ(station.status().state, SmState::standby);
    EXPECT_EQ(station.log.count("W1150"), 0U) << station.log.text();
}

TEST(AnotherMakersManager, IsNamedButNotReplacedWhenItsActivityCountStandsStill) {
    Cluster cluster("fattree2 4 2 2");
    Stranger stranger(cluster, cluster.host(7), {.key = 1, .state = SmState::master});
    const Station& station = cluster.start();
    for (; stranger.info.activity < 5; ++stranger.info.activity) cluster.loop.run_for(1min);
    EXPECT_EQ(station.log.count("W1151"), 0U);
    cluster.loop.run_for(5min);
    EXPECT_EQ(station.log.count("W1151 The master at node00007"), 1U) << station.log.text();
    EXPECT_EQ(cluster.fabric.statistics().sets, 0U);
}

TEST(AnotherMakersManager, StopsAPassByBecomingMaster) {
    Cluster cluster("fattree2 4 2 2", {.device_latency = 15ms});
    Stranger stranger(cluster, cluster.host(7), {.key = 1, .state = SmState::standby});
    const Station& station = cluster.start({.window = 1, .priority = 5, .master_poll_interval = 50ms});
    ASSERT_TRUE(cluster.loop.run_until([&] { return cluster.fabric.statistics().sets > 0; }, 1min));
    stranger.info.state = SmState::master;
    cluster.loop.run_for(30s);
    EXPECT_EQ(station.log.count("W1172"), 1U) << station.log.text();
    EXPECT_EQ(station.log.count("SUBNET UP"), 0U) << station.log.text();
}

TEST_F(Election, AHandoverWithoutAKeyGivesNothingAwayAndRaisesNoAlarm) {
    const Station& second = start_second();
    order(second, wire::SmControl::handover, {.guid = cluster.fabric[first.at].guid, .state = SmState::master});
    EXPECT_EQ(second.status().state, SmState::standby);
    EXPECT_EQ(second.status().smps.sets, 0U);
    EXPECT_EQ(second.log.count("W1180"), 0U);
}

TEST(ManagersThatStartTogether, LeaveTheFabricToTheGreatest) {
    Cluster cluster("fattree2 4 2 2");
    for (const std::uint8_t priority : {1, 3, 2}) cluster.start({.priority = priority}, cluster.host(priority * 2));
    cluster.loop.run_for(3s);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    for (const Station& station : cluster.stations) EXPECT_EQ(station.is_master(), station.config.priority == 3);
}

}  // namespace
}  // namespace weft
