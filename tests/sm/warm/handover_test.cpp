// `weft handover`.
#include "api/responder.hpp"
#include "sm/warm/pair.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Handover : public testing::Test, protected Pair {
protected:
    std::string hand_over(const Station& from, const Station* to = nullptr) {
        return order(cluster, from, &Manager::order_handover, to != nullptr ? cluster.fabric[to->at].guid : Guid{});
    }
    bool stays_master(const Station& station) {
        return !cluster.loop.run_until([&] { return !station.is_master(); }, 11s);
    }
    bool becomes_master(const Station& station) {
        return cluster.loop.run_until([&] { return station.status().subnet_is_up; }, 5s);
    }
    // The body of the answer.
    std::string call(const Station& station, const api::Request& request) {
        api::Sources sources = station.daemon->api_sources(station.events);
        sources.run_until = [this](const auto& done, Duration limit) { return cluster.loop.run_until(done, limit); };
        return api::Responder(sources).answer(request).body;
    }

    void TearDown() override {
        rest();
        EXPECT_EQ(cluster.faults(), "");
    }
};

TEST_F(Handover, IsDoneWhenTheSuccessorServesAndSticks) {
    for (const std::uint8_t priority : {0, 9})
        for (const bool has_picture : {true, false}) {
            Station& standby = add_standby(15, priority);
            if (!has_picture) standby.storage->journal().replace(store::Topic::fabric, {});
            const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
            ASSERT_THAT(hand_over(master), StartsWith("done"));
            EXPECT_EQ(cluster.fabric[cluster.host(7)].info.sm_lid, cluster.fabric.lid(standby.at));
            EXPECT_TRUE(path(7, 3).ok());
            EXPECT_EQ(standby.log.count(head_start_line), has_picture ? 1U : 0U);
            EXPECT_TRUE(stays_master(standby));
            EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes);
            EXPECT_TRUE(master.status().managers.at(0).stands_aside);
            EXPECT_TRUE(standby.status().managers.at(1).stands_aside);

            cluster.stations.pop_back();
            ASSERT_TRUE(becomes_master(master));
            EXPECT_FALSE(master.status().managers.at(0).stands_aside);
        }
}

TEST_F(Handover, HoldsUntilARestartAPriorityOrAHandoverBack) {
    const Station& standby = add_standby(15);
    const auto set_priority = [this](const Station& station) {
        EXPECT_THAT(order(cluster, station, &Manager::set_priority, station.config.priority), StartsWith("done"));
    };
    const std::vector<std::function<void()>> endings{
        [&] { cluster.restart(master); }, [&] { set_priority(master); },
        [&] { set_priority(master); },    [&] { set_priority(standby); },
        [&] { set_priority(standby); },   [&] { EXPECT_THAT(hand_over(standby), StartsWith("done")); }};
    for (const auto& end : endings) {
        ASSERT_THAT(hand_over(master), StartsWith("done"));
        ASSERT_TRUE(stays_master(standby));
        end();
        ASSERT_TRUE(becomes_master(master));
        ASSERT_TRUE(stays_master(master));
    }
}

TEST_F(Handover, BetweenPeersIsWarmEvenJustAfterAChangeAndWaitsForNoneThatIsBehind) {
    Station& standby = cluster.add_station({}, cluster.host(15));
    cluster.make_peers();
    for (Station& station : cluster.stations) cluster.restart(station);
    rest();
    cluster.fabric.set_guid(cluster.host(5).node, Guid{0x7700});
    cluster.fabric.reboot(cluster.host(5).node);
    ASSERT_TRUE(cluster.loop.run_until([&] { return cluster.fabric[cluster.host(5)].is_active(); }, 1s));
    ASSERT_THAT(hand_over(master), StartsWith("done"));
    EXPECT_EQ(standby.log.count(head_start_line), 1U) << standby.log.text();

    cluster.network.blocked = {{master.url, standby.url}, {standby.url, master.url}};
    rest();
    EXPECT_THAT(hand_over(standby), HasSubstr("not in step"));
}

TEST_F(Handover, GoesToTheBestStandbyOrToTheOneNamed) {
    const Station &middle = add_standby(7, 5), &least = add_standby(15, 1);
    ASSERT_THAT(hand_over(master), StartsWith("done"));
    EXPECT_TRUE(stays_master(middle));
    EXPECT_THAT(call(middle, {"POST", "/v1/handover", {{"manager", "node00015"}}, "a test"}),
                HasSubstr("The manager on node00015 is the master now"));
    EXPECT_TRUE(stays_master(least));
    EXPECT_THAT(call(middle, {"GET", "/v1/status"}), HasSubstr(R"("stands_aside":true)"));
}

TEST_F(Handover, IsRefusedWithTheReasonAndChangesNothing) {
    EXPECT_THAT(hand_over(master), AllOf(HasSubstr("E8130"), HasSubstr("no other manager answers")));
    EXPECT_THAT(hand_over(master, &master), HasSubstr("the master already"));
    EXPECT_THAT(call(master, {"POST", "/v1/handover", {{"manager", "node00003"}}, "a test"}), HasSubstr("E8132"));

    Station& standby = add_standby(15);
    EXPECT_THAT(hand_over(standby), HasSubstr("not the master"));
    cluster.fabric.silence(standby.at.node);
    Cluster::kill(standby);
    EXPECT_THAT(hand_over(master), HasSubstr("E8130"));
    cluster.fabric.silence(standby.at.node, false);

    const std::vector<std::pair<Config, const char*>> unfit{{{.sm_key = 7}, "has another SM_Key"},
                                                            {{.start_inactive = true}, "is inactive"}};
    for (const auto& [config, reason] : unfit) {
        standby.config = config;
        cluster.restart(standby);
        cluster.loop.run_for(40s);
        EXPECT_THAT(hand_over(master, &standby), HasSubstr(reason));
    }
    EXPECT_EQ(master.status().term, 1U);
}

TEST_F(Handover, IsRefusedIfTheStandbyIsAnotherProgramThatWouldHandBack) {
    const auto port = cluster.fabric.open_port(cluster.host(15));
    const wire::SmInfo info{.guid = gid(15).guid, .key = 1, .state = wire::SmState::standby};
    port->start([&](const Incoming& incoming) {
        const auto request = wire::decode<wire::Smp>(incoming.bytes);
        port->send(incoming.from, wire::to_mad(wire::response_to(request, {}, wire::payload_of(info))), {});
    });
    ASSERT_TRUE(port->set_is_sm(true));
    rest();
    EXPECT_THAT(hand_over(master), HasSubstr("straight back"));
}

TEST_F(Handover, ThatTheStandbyRefusesLeavesTheMasterInCharge) {
    master.config.allowed_managers = {gid(15).guid};  // only the standby gets this
    add_standby(15);
    EXPECT_THAT(hand_over(master), HasSubstr("E8131"));
    EXPECT_TRUE(stays_master(master));
}

TEST_F(Handover, FailsIfTheSuccessorDiesBeforeItServes) {
    Station& standby = add_standby(15);
    std::string answer;
    master.manager().order_handover({}, [&](const OrderOutcome& outcome) { answer = text_of(outcome); });
    ASSERT_TRUE(cluster.loop.run_until([&] { return standby.is_master(); }, 1s));
    Cluster::kill(standby);
    EXPECT_TRUE(becomes_master(master));
    EXPECT_THAT(answer, HasSubstr("E8131"));
}

}  // namespace
}  // namespace weft::test
