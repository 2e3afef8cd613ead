// The shipped daemon, through libibumad, judged by other people's tools.
#include <gmock/gmock.h>

#include <csignal>

#include "base/files.hpp"
#include "support/outside.hpp"

namespace weft {
namespace {

using testing::HasSubstr;
using testing::Not;

class OnIbsim : public testing::Test {
protected:
    std::string ask(const test::Words& command, std::string_view at = "node00005") {
        const test::Finished finished = fabric.run(at, command);
        EXPECT_EQ(finished.status, 0) << command[0] << ": " << finished.output;
        return finished.output;
    }
    std::string lid_of(std::string_view node) {
        const std::string output = ask({"smpquery", "-D", "portinfo", "0"}, node);
        return std::string(words(std::string_view(output).substr(output.find("\nLid:")), ".\n").at(1));
    }
    // It asks the manager that a host's port names.
    bool is_master(std::string_view node) {
        const std::string answer = fabric.run("node00005", {"sminfo"}, 2s).output;
        return answer.find("sm lid " + lid_of(node) + " ") != std::string::npos &&
               answer.find("SMINFO_MASTER") != std::string::npos;
    }

    test::OutsideFabric fabric{test::value_of(generate_fabric("fattree3 4")), test::Simulator::ibsim};
};

// It answers a Get of the class with zeros, and a Set with "unsupported".
TEST_F(OnIbsim, NoDeviceHasCongestionControl) {
    const std::string file = fabric.folder().write(
        "opensm.conf", "congestion_control TRUE\ncc_sw_cong_setting_control_map 4\ncc_sw_cong_setting_threshold 9\n");
    const auto weftd = fabric.start_weftd("node00000", {"-F", file});
    EXPECT_TRUE(weftd->wait_for("skips 36 without the class")) << weftd->output();
}

TEST_F(OnIbsim, TheDiagnosticToolsWorkOnTheResult) {
    const auto weftd = fabric.start_weftd("node00000");
    ASSERT_TRUE(weftd->wait_for("SUBNET UP: 20 switches, 16 host ports, 48 cables")) << weftd->output();
    const std::string from = lid_of("node00001");
    const std::string to = lid_of("node00015");

    const std::string discovered = ask({"ibnetdiscover"});
    EXPECT_EQ(test::occurrences(discovered, "\nSwitch"), 20U);
    EXPECT_THAT(discovered, Not(HasSubstr("lid 0 ")));
    EXPECT_EQ(test::occurrences(ask({"iblinkinfo"}), "Active/"), 96U);
    EXPECT_THAT(ask({"ibroute", "-n", "-D", "0,1"}), HasSubstr("36 valid lids dumped"));
    const std::string trace = ask({"ibtracert", from, to});
    EXPECT_EQ(test::occurrences(trace, "-> switch port"), 5U);
    EXPECT_THAT(trace, HasSubstr("\"node00015\""));
    EXPECT_THAT(ask({"sminfo"}), HasSubstr("SMINFO_MASTER"));
    EXPECT_THAT(ask({"saquery", "--src-to-dst", from + ":" + to}), HasSubstr("dlid...................." + to));
    EXPECT_THAT(ask({"saquery", "NR", to}), HasSubstr("node00015"));

    weftd->signal(SIGTERM);
    EXPECT_EQ(weftd->wait(10s), 0) << weftd->output();
}

TEST_F(OnIbsim, ATrapBringsARepair) {
    const auto weftd = fabric.start_weftd("node00000", {"-s", "0"});
    ASSERT_TRUE(weftd->wait_for("SUBNET UP"));
    for (const char* port : {"[3]", "[4]"}) {
        const std::string cable = fabric.quoted("leaf03-01") + port;
        const std::size_t changes = test::occurrences(weftd->output(), "Changed");
        fabric.console("Unlink " + cable);
        ASSERT_TRUE(weftd->wait_for("Changed", changes + 1)) << weftd->output();
        EXPECT_THAT(ask({"ibtracert", lid_of("node00001"), lid_of("node00015")}), HasSubstr("\"node00015\""));
        fabric.console("ReLink " + cable);
        ASSERT_TRUE(weftd->wait_for("Changed", changes + 2)) << weftd->output();
    }
}

TEST_F(OnIbsim, OpenSmReadsOurGuid2lidAndWeReadIts) {
    const test::ScratchFolder cache;
    const test::Variables shared{{"OSM_CACHE_DIR", cache.path()}};
    const Topology& topology = fabric.topology();
    const Guid guid = topology[topology[test::port_named(topology, "node00007", 1)].end_port].guid;
    cache.write("guid2lid", fmt::format("\xEF\xBB\xBF{} 0x01F4 0x01F4\r\n", guid));

    for (const bool ours : {true, false, true}) {
        const auto manager =
            ours ? fabric.start_weftd("node00000", {"-o"}, shared) : fabric.start_opensm("node00000", {"-o"}, shared);
        ASSERT_EQ(manager->wait(30s), 0) << manager->output();
        EXPECT_EQ(lid_of("node00007"), "500");
        fabric.console("Clear " + fabric.quoted("node00007"));
        fabric.console("ReLink " + fabric.quoted("node00007"));
    }
    EXPECT_EQ(test::occurrences(test::value_of(read_text_file(cache.path() / "guid2lid", 1 << 20)), "\n\n"), 36U);
}

TEST_F(OnIbsim, TakesOverFromOpenSmAndHandsBackOnACleanStop) {
    const auto opensm = fabric.start_opensm("node00000", {"-p", "1"});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    const auto weftd = fabric.start_weftd("node00015", {"-p", "9"});
    ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
    EXPECT_TRUE(is_master("node00015"));

    weftd->signal(SIGTERM);
    EXPECT_EQ(weftd->wait(10s), 0);
    EXPECT_TRUE(test::eventually([&] { return is_master("node00000"); })) << opensm->output();
}

TEST_F(OnIbsim, StandsByForOpenSmAndReplacesItWhenItDies) {
    const auto opensm = fabric.start_opensm("node00000", {"-p", "9"});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    const auto weftd = fabric.start_weftd("node00015", {"-p", "1"});
    ASSERT_TRUE(weftd->wait_for("Standing by")) << weftd->output();
    EXPECT_TRUE(is_master("node00000"));

    opensm->signal(SIGKILL);
    ASSERT_TRUE(weftd->wait_for("SUBNET UP")) << weftd->output();
    EXPECT_TRUE(is_master("node00015"));
}

TEST_F(OnIbsim, ADryRunBesideOpenSmFindsItAndKeepsItsLids) {
    const auto opensm = fabric.start_opensm("node00000", {"-p", "9"});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    const auto weftd = fabric.start_weftd("node00015", {"--dry-run"});
    EXPECT_THAT(weftd->wait(), testing::Optional(testing::AnyOf(0, 3)));
    EXPECT_THAT(weftd->output(), testing::AllOf(HasSubstr("is master with priority 9. It ranks higher"),
                                                HasSubstr("0 ports would get another LID"), HasSubstr("MasterSMLID")));
    EXPECT_TRUE(is_master("node00000"));
}

// Only this simulator refuses a second claim to a port's methods, and counts Sets.
TEST(OnOurSimulator, ADryRunOnOpenSmsOwnPortWritesNothingAnywhere) {
    test::OutsideFabric fabric(test::value_of(generate_fabric("fattree2 4 2 2")));
    const auto opensm = fabric.start_opensm("node00000", {"-s", "0"});
    ASSERT_TRUE(opensm->wait_for("SUBNET UP"));
    const auto sets = [&] {
        const std::string status = fabric.console("Status");
        return std::stoul(status.substr(status.find("\nsets ") + 6));
    };
    const unsigned long before = sets();

    const auto weftd = fabric.start_weftd("node00000", {"--dry-run", "-r", "-l", "1", "-B", "-J", "pid", "-D", "0x43"});
    EXPECT_EQ(weftd->wait(), 3);
    EXPECT_THAT(weftd->output(), testing::AllOf(HasSubstr("is master with priority 0. It holds this port"),
                                                HasSubstr("Loses LIDs"), Not(HasSubstr("SUBNET UP"))));
    EXPECT_EQ(sets(), before);
    for (const auto& file : std::filesystem::directory_iterator(weftd->folder()))
        EXPECT_EQ(file.path().filename(), "output");
}

// Not on ibsim, where it is a race: an OpenSM that has had to stand by waits for ever for a TrapRepress that ibsim
// drops.
TEST(OnOurSimulator, HandsOverToAnOpenSmThatRanksHigher) {
    test::OutsideFabric fabric(test::value_of(generate_fabric("fattree3 4")));
    const auto weftd = fabric.start_weftd("node00015", {"-p", "1"});
    ASSERT_TRUE(weftd->wait_for("SUBNET UP"));
    const auto opensm = fabric.start_opensm("node00000", {"-p", "9"});
    EXPECT_TRUE(opensm->wait_for("SUBNET UP")) << weftd->output();
    EXPECT_TRUE(weftd->wait_for("Standing by")) << weftd->output();
}

}  // namespace
}  // namespace weft
