// Other people's programs judge the simulator.
#include <gmock/gmock.h>

#include "support/outside.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Two ports on one host, a router, an enhanced port 0, and rates from SDR to HDR.
constexpr std::string_view mixed = R"(
Hca 2 "twin"
[1] "A"[1] # lid 0 4xHDR
[2] "B"[4] # lid 0 1xEDR

Hca 1 "plain host"
[1] "B"[1]

Rt 1 "gate"
[1] "A"[4]

Switch 20 "A" # "A" enhanced port 0 lid 0 lmc 0
[1] "twin"[1] # lid 0 4xHDR
[2] "B"[2]
[3] "B"[3]
[4] "gate"[1]

Switch 4 "B"
[1] "plain host"[1]
[2] "A"[2]
[3] "A"[3]
[4] "twin"[2] # lid 0 1xEDR
)";

class UnderOpenSm : public testing::TestWithParam<const char*> {
protected:
    void SetUp() override { ASSERT_TRUE(opensm->wait_for("SUBNET UP")) << opensm->output(); }
    void TearDown() override { EXPECT_THAT(fabric.refusals(), IsEmpty()); }

    std::string ask(const Words& command) {
        const Finished finished = fabric.run("plain host", command);
        EXPECT_EQ(finished.status, 0) << command[0] << ": " << finished.output;
        return finished.output;
    }
    [[nodiscard]] std::string lid(std::string_view node) const {
        return std::to_string(lid_named(fabric.topology(), node).value());
    }

    OutsideFabric fabric{parsed(mixed), Simulator::weft, {"--watchdog"}};
    std::unique_ptr<Process> opensm = fabric.start_opensm(GetParam(), {"-Q"});
};

INSTANTIATE_TEST_SUITE_P(OnAHostAndOnASwitch, UnderOpenSm, testing::Values("twin", "A"));

TEST_P(UnderOpenSm, TheDiagnosticsSeeTheFabricThatWasServed) {
    const auto found = read_fabric(ask({"ibnetdiscover"}), "ibnetdiscover");
    ASSERT_TRUE(found);
    EXPECT_EQ(found->topology.end_ports().size(), fabric.topology().end_ports().size());
    EXPECT_EQ(to_string(found->topology[port_named(found->topology, "B", 4)].link.rate), "1xEDR");
    EXPECT_EQ(occurrences(ask({"iblinkinfo"}), "Active/"), 12);
    EXPECT_THAT(ask({"ibstat"}), HasSubstr("State: Active"));
    EXPECT_THAT(ask({"sminfo"}), HasSubstr("SMINFO_MASTER"));
    EXPECT_THAT(ask({"ibtracert", lid("plain host"), lid("gate")}), HasSubstr("\"gate\""));
    EXPECT_THAT(ask({"smpquery", "-c", "nodedesc", lid("B"), "0,2"}), HasSubstr(".A\n")) << "by LID, then directed";
    EXPECT_EQ(occurrences(ask({"saquery", "NR"}), "NodeRecord dump"), 6) << "a reply of several packets";

    fabric.console("PerformanceSet \"B\"[2] PortCounters.SymbolErrorCounter=70000");
    EXPECT_THAT(ask({"perfquery", "-r", lid("B"), "2"}), HasSubstr("SymbolErrorCounter:..............65535"));
    EXPECT_THAT(ask({"perfquery", lid("B"), "2"}), HasSubstr("SymbolErrorCounter:..............0"));
}

TEST_P(UnderOpenSm, ATrapBringsARebootedSwitchBack) {
    fabric.console("Reboot B");
    EXPECT_TRUE(eventually([&] { return occurrences(fabric.console("Dump B"), "Active") == 4; })) << opensm->output();
}

TEST(Served, SaysWhatIsWrongWithACommandAndChangesNothing) {
    OutsideFabric fabric(parsed(mixed));
    const std::string before = fabric.console("Dump");
    EXPECT_THAT(fabric.console("Unplug A"), HasSubstr("E6005"));
    EXPECT_THAT(fabric.console("Unlink \"C\"[1]"), HasSubstr("no node \"C\""));
    EXPECT_THAT(fabric.console("Unlink B[5]"), HasSubstr("from 1 to 4"));
    EXPECT_THAT(fabric.console("Link A[5]"), HasSubstr("Write: Link NODE[PORT] NODE[PORT]"));
    EXPECT_THAT(fabric.console("Error A 101"), HasSubstr("E6006"));
    EXPECT_EQ(fabric.console("Dump"), before);

    fabric.console("  uNLINK\t\"plain host\" [ 1 ]\r");
    EXPECT_THAT(fabric.console("Dump \"plain host\""), HasSubstr("cut from \"B\"[1]"));
    fabric.console("Error B[2] 100 0x11");
    EXPECT_NE(fabric.run("twin", {"smpquery", "-t", "20", "-D", "nodeinfo", "0,1,2"}).status, 0);
    EXPECT_EQ(fabric.run("twin", {"smpquery", "-D", "switchinfo", "0,1,2"}).status, 0);
    EXPECT_THAT(fabric.run("twin", {"smpquery", "-D", "switchinfo", "0"}).output, HasSubstr("failed"));
    EXPECT_THAT(fabric.refusals(), testing::Contains(HasSubstr("twin, Get(SwitchInfo)")));
}

TEST(Served, ClearsIsSmWhenItsHolderIsKilled) {
    OutsideFabric fabric(parsed(mixed));
    const auto capabilities = [&] { return fabric.run("twin", {"smpquery", "-D", "portinfo", "0"}).output; };
    auto opensm = fabric.start_opensm("twin");
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    EXPECT_THAT(capabilities(), HasSubstr("IsSM\n"));
    opensm.reset();
    EXPECT_THAT(capabilities(), AllOf(HasSubstr("CapMask"), Not(HasSubstr("IsSM\n"))));
}

TEST(Served, NeverRunsACommandWithoutItsSimulator) {
    const OutsideFabric fabric(parsed(mixed));
    const auto weft_sim = [&](Words words) {
        words.insert(words.begin(), {program("weft"), "sim"});
        Process process(words, fabric.folder().path() / "run");
        EXPECT_EQ(process.wait(), 2);
        return process.output();
    };
    EXPECT_THAT(weft_sim({"run", "--socket", "absent", "--", "true"}), HasSubstr("no simulator answers"));
    EXPECT_THAT(weft_sim({"run", "--socket", fabric.socket(), "--at", "twin[3]", "--", "true"}), HasSubstr("E6011"));
    EXPECT_THAT(weft_sim({"run", "--socket", fabric.socket(), "--", "no-such-program"}), HasSubstr("cannot run"));
    EXPECT_THAT(weft_sim({"serve", "ring 3 1", "--socket", fabric.socket()}), HasSubstr("cannot listen"));
}

TEST(Served, WeftdBringsItUpFromAHostAndFromASwitch) {
    for (const char* seat : {"twin", "A"}) {
        OutsideFabric fabric(parsed(mixed), Simulator::weft, {"--watchdog", "--leftovers"});
        const auto weftd = fabric.start_weftd(seat);
        ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
        EXPECT_EQ(occurrences(fabric.run("plain host", {"saquery", "NR"}).output, "NodeRecord dump"), 6);
        EXPECT_EQ(weftd->stop(), 0);
        EXPECT_THAT(fabric.refusals(), IsEmpty());
    }
}

TEST(Demo, RepairsACutCableAndSaysWhenThereIsNothingToSimulate) {
    const ScratchFolder folder;
    Process ring({program("weft"), "demo", "ring", "4", "2"}, folder.path() / "ring");
    EXPECT_EQ(ring.wait(), 0);
    EXPECT_THAT(ring.output(),
                AllOf(HasSubstr("SUBNET UP: 4 switches"), HasSubstr("is cut"), HasSubstr("refused none")));
    EXPECT_EQ(occurrences(ring.output(), "all 56 pairs of hosts: none lost"), 4);

    Process bare({program("weft"), "demo", folder.write("bare.net", "Switch 8 \"alone\"\n")}, folder.path() / "bare");
    EXPECT_EQ(bare.wait(), 2);
}

TEST(Ibsim, TakesTheSameConsoleCommands) {
    OutsideFabric fabric(generated("ring 3 1"), Simulator::ibsim);
    fabric.console("Unlink " + fabric.quoted("node00002"));
    EXPECT_EQ(occurrences(fabric.run("node00001", {"ibnetdiscover"}).output, "\nCa\t"), 2);
}

}  // namespace
}  // namespace weft::test
