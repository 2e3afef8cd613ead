#include "api/maintenance/serviced.hpp"
#include "replica/conflicts.hpp"
#include "snapshot/excuses.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Work : public Serviced {
protected:
    bool is_excused(Guid node) { return Excuses(*snapshot().planned).of_node(node) != nullptr; }
    std::uint64_t& symbol_errors(PortRef at) {
        return fabric.edit(at.node).ports[at.port][wire::Counter::symbol_errors];
    }
    std::size_t failing_cables() {
        EXPECT_EQ(post("/v1/counters/sweep").status, 200);
        return get("/v1/links", {{"state", "failing"}})["links"].size();
    }
};

TEST_F(Work, OnALeafNamesItsHostsAndFollowsASwap) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:1", yes), "200");
    EXPECT_EQ(give("maintenance/start", "leaf0001", {{"reason", "firmware"}})["hosts"], "node[00002-00003]");
    EXPECT_EQ(give("maintenance/start", "node[00003-00004]")["hosts"], "node[00003-00004]");
    EXPECT_EQ(planned("hosts"), "node[00002-00004]");
    EXPECT_EQ(faults({host(2).node}), "");

    swap_node(trunk.node, Guid{0x8800});
    EXPECT_TRUE(is_excused(Guid{0x8800}));
    EXPECT_TRUE(is_off(edge));
    ASSERT_EQ(outcome("port/enable", "leaf0001:1"), "200");
    EXPECT_EQ(give("maintenance/end", "0x0000000000008800")["hosts"], "node00002");
    EXPECT_FALSE(is_excused(Guid{0x8800}));
    EXPECT_THAT(outcome("maintenance/end", "node[00003-00005]"), StartsWith("404 E8157"));
    EXPECT_EQ(planned("maintenance").size(), 2U);
}

TEST_F(Work, OnAHostFollowsASwapAndCanEndWhileItIsUnknown) {
    ASSERT_EQ(outcome("maintenance/start", "node00002"), "200");
    swap_node(host(2).node, Guid{0x9900});
    EXPECT_TRUE(is_excused(Guid{0x9900}));
    EXPECT_EQ(outcome("port/disable", "leaf0001:1"), "200");
    bring_up();
    EXPECT_NE(Excuses(*snapshot().planned).of_host("NODE00002"), nullptr);
    EXPECT_EQ(outcome("maintenance/end", "node00002"), "200");
    EXPECT_THAT(planned("maintenance"), IsEmpty());
}

TEST_F(Work, ThatEndsResumesNoHostWithARailDown) {
    ASSERT_EQ(outcome("maintenance/start", "leaf0001"), "200");
    fabric.cut(edge);
    rest();
    const Reply ended = give("maintenance/end", "leaf0001");
    EXPECT_EQ(ended["hosts"], "node00003");
    EXPECT_THAT(ended["warnings"].dump(), AllOf(HasSubstr("W8158"), HasSubstr("node00002")));
}

TEST_F(Work, MakesASwitchOffNoWarningUntilItEnds) {
    const RecordedLog& log = station().log;
    for (const NodeId node : {trunk.node, fabric[trunk].cable.node}) {
        ASSERT_EQ(outcome("maintenance/start", topology().name(node)), "200");
        const std::size_t before = log.text().size();
        swap_node(node, topology()[node].guid);
        EXPECT_THAT(log.text().substr(before),
                    AllOf(HasSubstr("Switch off, as planned"), testing::Not(testing::ContainsRegex("[WE][0-9]{4} "))));
        ASSERT_EQ(outcome("maintenance/end", topology().name(node)), "200");
    }
    fabric.set_power(trunk.node, false);
    rest();
    EXPECT_EQ(log.count("W1300"), 1U);
}

TEST_F(Work, ADisabledTrunkIsOneFinding) {
    ASSERT_EQ(outcome("port/disable", "leaf0001:3"), "200");
    rest();
    const Json findings = get("/v1/findings")["findings"];
    ASSERT_EQ(findings.size(), 1U) << findings;
    EXPECT_EQ(findings[0]["code"], "W7540");
}

TEST_F(Work, OnASpineDrainsItAndTheLastOneNeedsConfirming) {
    const NodeId spine = fabric[trunk].cable.node;
    ASSERT_EQ(outcome("maintenance/start", topology().name(spine)), "200");
    EXPECT_FALSE(carries_routes(trunk));
    const std::string other = topology().name(fabric[port("leaf0001", 4)].cable.node);
    EXPECT_THAT(outcome("maintenance/start", other), StartsWith("409 E8140"));
    EXPECT_THAT(outcome("maintenance/start", "leaf0000"), HasSubstr("this manager"));
    EXPECT_THAT(outcome("maintenance/start", "leaf0001:3"), StartsWith("400 E8155"));
    swap_node(spine, Guid{0x8800});
    EXPECT_FALSE(carries_routes(trunk));
    ASSERT_EQ(outcome("maintenance/end", topology().name(spine)), "200");
    EXPECT_THAT(planned("drains"), IsEmpty());
    EXPECT_TRUE(carries_routes(trunk));
}

TEST_F(Work, DrainsKeepTheirNotesAndAListIsJudgedAsAWhole) {
    EXPECT_THAT(outcome("drain", "spine[0000-0001]"), StartsWith("409 E8141"));
    EXPECT_THAT(planned("drains"), IsEmpty());
    ASSERT_EQ(outcome("drain", "leaf[0001-0002]:3", {{"reason", "worn"}}), "200");
    ASSERT_EQ(outcome("drain", "leaf0001:3"), "200");
    bring_up();
    const Json drain = get("/v1/status")["drains"].at(0);
    EXPECT_TRUE(drain["reason"] == "worn" && drain["by"] == "a test" && drain["time"].is_string()) << drain;
    EXPECT_EQ(outcome("undrain", "leaf[0001-0003]:3"), "200");
    EXPECT_THAT(planned("drains"), IsEmpty());
}

TEST_F(Work, AnAutomaticDrainHasANoteToo) {
    write(options_path, "perfmgr TRUE\nperfmgr_drain_limit 1");
    bring_up();
    symbol_errors(trunk) = 600;
    ASSERT_EQ(post("/v1/counters/sweep").status, 200);
    rest();
    const Json drain = planned("drains").at(0);
    EXPECT_TRUE(drain["by"] == "weftd" && drain["time"].is_string() && drain["reason"].is_string()) << drain;
    symbol_errors(trunk) = 0;
    bring_up();
    EXPECT_THAT(get("/v1/findings").text, HasSubstr("W7509"));
    EXPECT_TRUE(snapshot().planned->drains.notes.begin()->second.is_automatic);
}

TEST_F(Work, ADrainByAUserWhoIsCalledAsTheDaemonIsNoFault) {
    ASSERT_EQ(ask({"POST", "/v1/drain", {{"target", "leaf0001:3"}}, "weftd"}).status, 200);
    bring_up();
    EXPECT_THAT(get("/v1/findings").text, AllOf(HasSubstr("W7540"), testing::Not(HasSubstr("W7509"))));
}

TEST_F(Work, ANoteThatWasStoredWithoutTheMarkOfAnAutomaticDrainStillOpens) {
    store::Journal journal;
    journal.replace(store::Topic::drains,
                    {{"0x1:2", "\x93\x01\xa5weftd\xa4worn"}, {"0x1:3", "\x93\x01\xa4root\xa4worn"}});
    const Drains drains = store::read_planned_work(journal).drains;
    ASSERT_EQ(drains.notes.size(), 2U);
    EXPECT_TRUE(drains.notes.begin()->second.is_automatic);
    EXPECT_FALSE(drains.notes.rbegin()->second.is_automatic);
}

TEST_F(Work, TheSameOrderGivenApartIsNoConflictAndDamagedRecordsAreSafe) {
    store::Journal journal;
    replica::record_conflicts(journal, store::Topic::drains, {{"0x1:2", "one note", "another"}}, station().log.log());
    EXPECT_THAT(replica::open_conflicts(journal), IsEmpty());

    journal.replace(store::Topic::drains, {{"0x1:2", ""}});
    journal.replace(store::Topic::disabled_ports, {{"0x1:2", "\xc1"}, {"0x1:0", ""}, {"nonsense", ""}});
    journal.replace(store::Topic::maintenance, {{"host a", "\x90"}});
    const PlannedWork work = store::read_planned_work(journal);
    EXPECT_TRUE(work.drains.list.size() == 1 && work.drains.notes.empty());
    EXPECT_TRUE(work.disabled_ports.size() == 1 && work.maintenance.empty());
}

TEST_F(Work, ClearingAPortMakesItsCableWellAtBothEndsAndNoOther) {
    const PortRef far = fabric[trunk].cable;
    symbol_errors(trunk) = symbol_errors(far) = symbol_errors(edge) = 600;
    ASSERT_EQ(failing_cables(), 2U);
    ASSERT_EQ(outcome("port/clear", "leaf0001:3"), "200");
    EXPECT_EQ(get("/v1/links", {{"state", "failing"}})["links"].size(), 1U);
    EXPECT_EQ(symbol_errors(trunk) + symbol_errors(far), 0U);
    EXPECT_EQ(symbol_errors(edge), 600U);
    EXPECT_EQ(failing_cables(), 1U);

    fabric.cut(edge);
    rest();
    EXPECT_THAT(give("port/clear", "node00002").text, AllOf(HasSubstr("Cleared"), HasSubstr("W8154")));
    EXPECT_EQ(symbol_errors(edge), 0U);
    symbol_errors(trunk) = 600;
    EXPECT_EQ(failing_cables(), 1U);
}

TEST_F(Work, SomeonesResetMendsOnlyACableThatWasReplugged) {
    symbol_errors(trunk) = symbol_errors(edge) = 600;
    ASSERT_EQ(failing_cables(), 2U);
    fabric.cut(trunk);
    rest();
    fabric.restore(trunk);
    rest();
    EXPECT_EQ(failing_cables(), 2U);
    symbol_errors(trunk) = symbol_errors(edge) = 0;
    EXPECT_EQ(failing_cables(), 1U);
}

TEST_F(Work, ADryRunWritesNothingAndForetellsTheReroute) {
    EXPECT_EQ(post("/v1/reroute", {{"dry_run", "true"}})["dry_run"]["entries"], 0);
    fabric.cut(trunk);
    rest();
    const Lfts before = snapshot().routes->tables;
    const std::uint64_t sets = fabric.statistics().sets;
    const Json foretold = post("/v1/reroute", {{"dry_run", "true"}})["dry_run"];
    EXPECT_EQ(fabric.statistics().sets, sets);
    ASSERT_EQ(post("/v1/reroute").status, 200);
    std::size_t moved = 0;
    for (const SwitchId id : before.ids())
        for (const Lid lid : NumberRange<Lid>(1, 64)) moved += before[id][lid] != snapshot().routes->tables[id][lid];
    EXPECT_GT(moved, 0U);
    EXPECT_EQ(foretold["entries"], moved);
    EXPECT_EQ(post("/v1/reroute", {{"dry_run", "true"}})["dry_run"]["bandwidth_now"], foretold["bandwidth_after"]);
}

}  // namespace
}  // namespace weft::test
