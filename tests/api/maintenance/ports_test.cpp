#include "api/maintenance/serviced.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using Ports = Serviced;

TEST_F(Ports, RoutesLeaveATrunkBeforeItGoesDown) {
    for (const char* order : {"port/reset", "port/disable"}) {
        ASSERT_TRUE(carries_routes(trunk));
        unsigned sets = 0;
        fabric.rewrite_replies(trunk.node, [&](const wire::Smp& request, std::vector<std::uint8_t>&) {
            if (request.header.method != wire::Method::set || request.header.attribute != wire::PortInfo::id ||
                wire::decode<wire::PortInfo>(request.payload).physical_state == wire::PhysicalState::no_change)
                return;
            ++sets;
            EXPECT_FALSE(carries_routes(trunk));
        });
        ASSERT_EQ(outcome(order, "leaf0001:3"), "200");
        EXPECT_EQ(sets, 1U);
        fabric.rewrite_replies(trunk.node, {});
        rest();
    }
    EXPECT_TRUE(is_off(trunk));
    EXPECT_EQ(faults(), "");
    EXPECT_THAT(give("port/enable", "leaf0001:3").text, HasSubstr("Its link is up, at"));
    rest();
    EXPECT_TRUE(carries_routes(trunk));
    EXPECT_THAT(planned("disabled_ports"), IsEmpty());
}

TEST_F(Ports, EveryTrunkCanBeDisabledWhicheverWayTheSmpTakes) {
    for (const SwitchId id : topology().switches())
        for (const PortNum number : topology().node_of(id).external_ports()) {
            if (!topology().far_switch({id, number})) continue;
            const std::string name = fmt::format("{}:{}", topology().name(id), number);
            ASSERT_EQ(outcome("port/disable", name), "200");
            EXPECT_TRUE(is_off(topology().port_of({id, number})));
            ASSERT_EQ(outcome("port/enable", name), "200");
        }
    EXPECT_EQ(station().status().all_smps.timeouts, 0U);
    EXPECT_THAT(station().log.text(), Not(HasSubstr("W1")));
}

TEST_F(Ports, StayDisabledOverARestartAndARebootWithTheirNote) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:3", {{"reason", "CRC\n\x1b[2J"}, {"by", "alice"}}), "200");
    ASSERT_EQ(outcome("port/disable", "node00002", yes), "200");
    bring_up();
    fabric.reboot(trunk.node);
    EXPECT_FALSE(loop.run_until([&] { return is_active(edge); }, 5s));
    rest();
    EXPECT_TRUE(is_off(trunk) && is_off(edge));
    const Json listed = planned("disabled_ports").at(1);
    EXPECT_EQ(listed["reason"], "CRC\\x0a\\x1b[2J");
    EXPECT_EQ(listed["by"], "a test for alice");
    EXPECT_TRUE(listed["time"].is_string() && listed["ordered"] == true && listed["acknowledged"] == true);
    EXPECT_EQ(outcome("port/enable", "leaf0001:1"), "200");
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, OfAHostAreEnabledByItsNameAfterARestart) {
    ASSERT_EQ(outcome("port/disable", "node0000[2-3]", yes), "200");
    rest();
    restart(station());
    rest();
    EXPECT_EQ(outcome("port/enable", "node0000[2-3]"), "200");
    EXPECT_TRUE(is_active(edge) && is_active(port("leaf0001", 2)));
}

TEST_F(Ports, ExcuseNothingAtTheFarEndOnceThatHasAnotherCable) {
    const PortRef far = fabric[trunk].cable, spare = port("leaf0002", 3);
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    fabric.connect(far, spare);
    rest();
    fabric.cut(far);
    rest();
    EXPECT_THAT(get("/v1/findings", {{"severity", "warning"}}).text, HasSubstr("leaf0002"));
}

TEST_F(Ports, OfADrainedSwitchComeBackAtOnceAndItIsUndrainedByNameWhileOff) {
    ASSERT_EQ(outcome("drain", "spine0000"), "200");
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    EXPECT_THAT(give("port/enable", "leaf0001:3").text, HasSubstr("Its link is up"));
    EXPECT_EQ(outcome("port/clear", "spine0000"), "200");
    fabric.set_power(node("spine0000"), false);
    rest();
    restart(station());
    rest();
    EXPECT_EQ(outcome("undrain", "spine0000"), "200");
}

TEST_F(Ports, OfTheManagersLeafThatAreAllLostFailNoHostElsewhere) {
    for (const unsigned uplink : {3, 4}) fabric.cut(port("leaf0000", uplink));
    rest();
    EXPECT_EQ(get("/v1/hosts", {{"hosts", "node00005"}}).verdict(), "503 E7551");
    EXPECT_EQ(get("/v1/hosts", {{"hosts", "node00001"}}).verdict(), "200");
}

TEST_F(Ports, ThatAnotherToolDisabledAreListedAndCanBeEnabled) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    Cluster::kill(station());
    station().storage = std::make_unique<Storage>();
    bring_up();
    EXPECT_EQ(planned("disabled_ports").at(0)["ordered"], false);
    EXPECT_THAT(outcome("port/reset", "leaf0001:3"), StartsWith("409 E8148"));
    EXPECT_EQ(outcome("port/enable", "leaf0001:3"), "200");
    EXPECT_TRUE(is_active(trunk));
}

TEST_F(Ports, OrdersThatAddUpNeedConfirmingAndChangeNothing) {
    EXPECT_THAT(outcome("port/disable", "leaf0001:1"), AllOf(StartsWith("409 E8140"), HasSubstr("node00002")));
    EXPECT_THAT(outcome("port/reset", "leaf0000:1"), HasSubstr("this manager"));
    ASSERT_EQ(outcome("drain", "leaf0001:3"), "200");
    const std::uint64_t sets = fabric.statistics().sets;
    EXPECT_THAT(outcome("port/disable", "leaf0001:4"), AllOf(HasSubstr("node[00002-00003]"), HasSubstr("once what")));
    EXPECT_EQ(fabric.statistics().sets, sets);
    EXPECT_THAT(planned("disabled_ports"), IsEmpty());

    // The drained cable has to serve again.
    EXPECT_EQ(outcome("port/disable", "leaf0001:4", yes), "200");
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, TwoOrdersAtOnceAreJudgedTogether) {
    std::vector<bool> done;
    for (const unsigned number : {3U, 4U})
        station().manager().order_ports({PortOrder::Kind::disable, {{topology()[trunk.node].guid, PortNum{number}}}},
                                        [&](const OrderOutcome& result) { done.push_back(bool{result}); });
    rest();
    EXPECT_THAT(done, testing::UnorderedElementsAre(true, false));
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, ALeafsLastTrunkIsDisabledAtTheEndThatStaysInReach) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    EXPECT_THAT(give("port/disable", "leaf0001:4", yes).text, HasSubstr("W8147"));
    EXPECT_TRUE(is_off(fabric[port("leaf0001", 4)].cable));
    EXPECT_THAT(outcome("port/enable", "leaf0001:3"), HasSubstr("E8146"));
    EXPECT_EQ(outcome("port/enable", "leaf0001:4"), "200");
    rest();
    EXPECT_TRUE(is_active(trunk));
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, TheManagersOwnCableIsDisabledOnceEvenIfTheReplyIsLost) {
    const PortRef own = port("leaf0000", 1);
    EXPECT_THAT(give("port/reset", "leaf0000:1", yes).text, HasSubstr("Its link is up"));
    rest();
    fabric.rewrite_replies(own.node, [](const wire::Smp& request, std::vector<std::uint8_t>& reply) {
        if (request.header.method == wire::Method::set && request.header.attribute == wire::PortInfo::id) reply.clear();
    });
    EXPECT_EQ(outcome("port/disable", "leaf0000:1", yes), "200");
    EXPECT_TRUE(is_off(own));
    fabric.rewrite_replies(own.node, {});
    fabric.reboot(own.node);
    loop.run_for(20s);
    EXPECT_THAT(get("/v1/status").text, HasSubstr("E8144"));
    EXPECT_EQ(outcome("port/enable", "leaf0000:1"), "200");
    EXPECT_THAT(station().status().troubles, IsEmpty());
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, ASilentSwitchIsNotDoneAndFollowsWhenItAnswers) {
    fabric.silence(trunk.node);
    EXPECT_THAT(outcome("port/disable", "leaf0001:1", yes), AllOf(StartsWith("409 E8111"), HasSubstr("E8146")));
    EXPECT_THAT(outcome("port/reset", "leaf0001:2", yes), StartsWith("409 E8146"));
    fabric.silence(trunk.node, false);
    loop.run_for(60s);
    EXPECT_TRUE(is_off(edge));
}

TEST_F(Ports, ResetsAreNeitherFlapsNorErrors) {
    for (int round = 0; round < 12; ++round) {
        ASSERT_THAT(give("port/reset", "leaf0001:3").text, HasSubstr("Its link is up"));
        ASSERT_EQ(outcome("port/reset", "leaf0001:1", yes), "200");
    }
    ASSERT_EQ(post("/v1/counters/sweep").status, 200);
    EXPECT_THAT(station().log.text(), Not(HasSubstr("W1112")));
    EXPECT_THAT(get("/v1/links", {{"state", "trouble"}})["links"], IsEmpty());
    EXPECT_EQ(faults(), "");
}

TEST_F(Ports, ALinkThatDoesNotComeBackIsNamed) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    fabric.cut(trunk);
    EXPECT_THAT(give("port/enable", "leaf0001:3").text, AllOf(HasSubstr("W8149"), HasSubstr("Its link is down")));
}

TEST_F(Ports, BadOrdersAreRefused) {
    EXPECT_THAT(outcome("port/disable", "leaf0001"), StartsWith("400 E8151"));
    EXPECT_THAT(outcome("port/disable", "leaf0001:0"), StartsWith("40"));
    EXPECT_THAT(outcome("port/disable", "leaf0001:99"), StartsWith("404"));
    EXPECT_THAT(outcome("port/disable", "af0001:3"), StartsWith("404"));
    EXPECT_THAT(outcome("port/disable", "leaf0001:3", {{"reason", std::string(501, 'x')}}), StartsWith("400 E8150"));
    EXPECT_THAT(planned("disabled_ports"), IsEmpty());
}

TEST_F(Ports, AStandbyIsNamedAndKeepsThemDisabledAfterATakeover) {
    Station& standby = add_station(loaded(), host(6));
    make_peers();
    write(options_path, "sm_priority 5");
    bring_up();
    restart(standby);
    loop.run_for(10s);
    EXPECT_THAT(outcome("port/disable", "node00006"), HasSubstr("the standby on node00006"));
    ASSERT_EQ(outcome("port/disable", "leaf0001:3", {{"reason", "worn"}}), "200");
    ASSERT_EQ(outcome("port/disable", "node00000", yes), "200");
    ASSERT_TRUE(loop.run_until([&] { return standby.is_master() && standby.status().subnet_is_up; }, 60s));
    asked = &standby;
    fabric.reboot(trunk.node);
    loop.run_for(5s);
    EXPECT_TRUE(is_off(trunk));
    EXPECT_THAT(planned("disabled_ports").dump(), HasSubstr(R"("port":3,"reason":"worn")"));
    EXPECT_EQ(outcome("port/enable", "leaf0000:1"), "200");
    EXPECT_FALSE(is_off(port("leaf0000", 1)));
}

}  // namespace
}  // namespace weft::test
