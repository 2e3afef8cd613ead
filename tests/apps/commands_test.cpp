// The offline commands, run as an operator would.
#include <gmock/gmock.h>

#include "support/fabrics.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Weft : testing::Test {
    // Returns what it printed.
    std::string run(Words words, int expected_status) {
        words.insert(words.begin(), program("weft"));
        Process process(words, folder.path());
        EXPECT_EQ(process.wait().value_or(-1), expected_status) << process.output();
        return process.output();
    }

    void generate(const std::string& recipe) { folder.write("f.net", run({"generate", recipe}, 0)); }

    ScratchFolder folder;
};

TEST_F(Weft, RoutesAGeneratedTreeAndVerifiesItsOwnDumps) {
    folder.write("f.net", run({"generate", "fattree3", "4", "--seed", "5"}, 0));
    EXPECT_THAT(run({"route", "f.net", "-l", "1", "-o", "out/new"}, 0),
                AllOf(HasSubstr("16 host ports, 20 switches, 32 cables"), HasSubstr("1.0000 shift")));
    EXPECT_THAT(run({"verify", "f.net", "out/new/opensm-lfts.dump"}, 0), HasSubstr("All routes  sound"));
    EXPECT_THAT(run({"verify", "out/new/weft-fabric.net", "out/new/opensm.fdbs", "--json"}, 0),
                HasSubstr(R"("passed": true)"));
    EXPECT_THAT(run({"verify", "f.net", "out/new/opensm.fdbs"}, 2),
                HasSubstr("which port of this fabric has which LID"));
}

TEST_F(Weft, PlansWhatJobsWouldGet) {
    generate("fattree2 4 4 4");
    // Both flows out of the first leaf go to the first host of another, which static routes send over one spine.
    folder.write("jobs", "JOBID NODELIST\n12 node[00000,00004]\n13 node[00001,00008],gone\n");
    EXPECT_THAT(run({"plan", "f.net", "--jobs", "jobs"}, 0),
                AllOf(testing::ContainsRegex("\n12 +2 +0.50 +1.00"), HasSubstr("W8524 Job 13 is planned without gone"),
                      HasSubstr("model of flows")));
    EXPECT_THAT(run({"plan", "f.net", "--job", "node[00000-00015]", "--without", "spine0000", "--json"}, 0),
                AllOf(HasSubstr(R"("ports": 16)"), HasSubstr(R"("ring": 1.0)")));
    EXPECT_THAT(run({"plan", "f.net", "--job", "jobs"}, 2), HasSubstr("E8523"));
}

TEST_F(Weft, TheDemoShowsWhatJobsGain) {
    EXPECT_THAT(run({"demo", "fattree2", "12", "4", "4"}, 0),
                testing::ContainsRegex("had [0-9][0-9]% of the link rate and now has 100%"));
}

TEST_F(Weft, ShowsACreditLoopByName) {
    generate("ring 5 1");
    EXPECT_THAT(run({"route", "f.net", "-R", "minhop,no_fallback"}, 1), HasSubstr("credit loop"));
    run({"route", "f.net", "-R", "minhop", "--allow_credit_loops", "-o", "."}, 0);
    EXPECT_THAT(run({"verify", "f.net", "opensm-lfts.dump"}, 1),
                AllOf(HasSubstr("CREDIT LOOP of 5 hops"),
                      testing::ContainsRegex("sw01 port . -> sw0. port ., VL 0, for node0000")));
}

TEST_F(Weft, JudgesRoutesToSwitchesUnlessToldNotTo) {
    generate("mesh 2 1");
    run({"route", "f.net", "-o", "."}, 0);
    std::string tables = contents_of(folder.path() / "opensm-lfts.dump");
    folder.write("holed", tables.replace(tables.find("0x0004 002"), 10, "0x0004 255"));
    EXPECT_THAT(run({"verify", "f.net", "holed"}, 1), HasSubstr("sw00 has no entry"));
    run({"verify", "f.net", "holed", "--hosts-only"}, 0);
}

TEST_F(Weft, RanksSoundEnginesFirst) {
    generate("ring 5 1");
    const std::string table = run({"route", "f.net", "--compare", "-R", "ftree,minhop,updn"}, 0);
    EXPECT_THAT(table, testing::ContainsRegex("updn .* sound\nminhop .* CREDIT LOOP\nftree +declines"));
    EXPECT_THAT(run({"route", "f.net", "--compare", "--json"}, 0), HasSubstr(R"("refusal": )"));
}

TEST_F(Weft, ChecksCablingAndComparesFabrics) {
    Topology topology = generated("fattree2 4 2 2");
    folder.write("a.net", write_fabric(topology));
    folder.write("plan.csv", run({"cabling", "export", "a.net"}, 0));
    EXPECT_EQ(run({"cabling", "check", "plan.csv", "a.net"}, 0), "The fabric agrees with the plan: 16 cables.\n");
    EXPECT_THAT(run({"diff", "a.net", "a.net"}, 0), HasSubstr("the same"));

    const NodeId host = node_named(topology, "node00001");
    topology.describe(host, "login\x1b[2J");
    folder.write("b.net", write_fabric(topology));
    folder.write("names", fmt::format("{} \"node00001\"\n", topology[host].guid));
    EXPECT_THAT(run({"cabling", "check", "a.net", "b.net"}, 0), HasSubstr("node00001 is now called login\\x1b"));
    EXPECT_THAT(run({"diff", "a.net", "b.net"}, 1), HasSubstr("1 difference: 1 renamed."));
    EXPECT_THAT(run({"cabling", "check", "plan.csv", "b.net"}, 1),
                HasSubstr("1 missing, 1 unexpected. Right: 15 of 16"));
    EXPECT_THAT(run({"cabling", "check", "plan.csv", "b.net", "--json"}, 1), HasSubstr(R"("agrees": false)"));
    run({"cabling", "check", "plan.csv", "b.net", "--node-name-map", "names"}, 0);

    folder.write("bad.csv", "From,From Port,To,To Port\na,b,c,d\n");
    EXPECT_THAT(run({"cabling", "check", "bad.csv", "a.net"}, 2), HasSubstr("bad.csv:2: "));
    EXPECT_THAT(run({"cabling", "check", "plan.csv", "a.net", "--socket", "s"}, 2), HasSubstr("E3125"));
    EXPECT_THAT(run({"plan", "a.net", "--without", "node[00002-00003]"}, 1),
                AllOf(HasSubstr("node00002"), HasSubstr("node00003")));
}

TEST_F(Weft, ForeseesWhatAFaultCosts) {
    generate("fattree2 4 2 2");
    EXPECT_THAT(run({"plan", "f.net", "--without", "leaf0001:3"}, 0),
                AllOf(HasSubstr("from leaf0001 port 3 to spine0000 port 2"), HasSubstr("nobody"),
                      HasSubstr("shift 1.0000 -> 0.")));
    EXPECT_THAT(run({"plan", "--without", "leaf0001[3]", "--without", "SPINE0001", "f.net"}, 1),
                AllOf(HasSubstr("2 host ports"), HasSubstr("node00003 (leaf0001 port 2)")));
    EXPECT_THAT(run({"plan", "f.net", "--without", "leaf0002", "--json"}, 1), HasSubstr(R"("node": "node00004")"));
}

TEST_F(Weft, RefusesBadInputWithItsCause) {
    generate("fattree2 4 2 2");
    for (const auto& [words, cause] : std::vector<std::pair<Words, const char*>>{
             {{"route", "absent"}, "absent: cannot be read"},
             {{"route", "f.net", "-l", "8"}, "from 0 to 7"},
             {{"route", "f.net", "-R", "ftee"}, "ftee"},
             {{"route", "f.net", "-o", "f.net/x"}, "cannot be written"},
             {{"route", "f.net", "--compare", "-o", "x"}, "Leave one"},
             {{"verify", "f.net", "f.net"}, "holds no switch's table"},
             {{"plan", "f.net"}, "--without"},
             {{"plan", "f.net", "--without", "leaf"}, "matches 4 nodes"},
             {{"plan", "f.net", "--without", "leaf0001 port 9"}, "has no port 9"},
             {{"plan", "f.net", "--without", "root"}, "no node is named"},
             {{"generate", "fattree3", "7"}, "even"}})
        EXPECT_THAT(run(words, 2), HasSubstr(cause));
}

TEST_F(Weft, NamesTheMistakeInACommandLineAndWhatWasMeant) {
    for (const auto& [words, cause] : std::vector<std::pair<Words, const char*>>{
             {{"compare", "a", "b"}, "E4408 there is no command \"compare\".\n      `weft --help` lists"},
             {{"stauts"}, "Did you mean `weft status`?"},
             {{"serve", "f.net"}, "Did you mean `weft sim serve`?"},
             {{"counters", "shw"}, "Did you mean `weft counters show`?"},
             {{"sim"}, "needs a second word.\n      Give one of: sim serve, sim run."},
             {{"--json", "status"}, "Give the command first"},
             {{"node", "ant", "HCA-1", "x"}, "\"HCA-1\" is one argument too many for `weft node NODE`"},
             {{"route", "--jsn"}, "has no flag \"--jsn\".\n      Did you mean --json?"},
             {{"links", "--trouble", "--state", "up"}, "Leave one of them out"}})
        EXPECT_THAT(run(words, 2), HasSubstr(cause));
    EXPECT_LT(run({std::string(50'000, 'x')}, 2).size(), 300U);
    EXPECT_THAT(run({"counters", "--help"}, 0), HasSubstr("history"));
}

TEST_F(Weft, VerifiesOpenSmsCableListAgainstItsTablesAtAnyLmc) {
    generate("fattree2 3 2 2");
    run({"route", "f.net", "-l", "1", "-o", "."}, 0);
    EXPECT_EQ(run({"verify", "opensm-subnet.lst", "opensm.fdbs"}, 0),
              run({"verify", "weft-fabric.net", "opensm.fdbs"}, 0));
    // A route to a host's second LID counts, although the list gives only its first.
    std::string tables = contents_of(folder.path() / "opensm.fdbs");
    folder.write("holed", tables.replace(tables.rfind("0x0003 : 0"), 12, "0x0003 : 255"));
    EXPECT_THAT(run({"verify", "opensm-subnet.lst", "holed"}, 1), HasSubstr("LID 3"));
}

TEST_F(Weft, VerifiesAListOfSwitchesThatGivesNoHostsGuid) {
    folder.write("links", R"(Switch: 0xa1 top:
 1 1[  ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 2 1[  ] "ant" ( )
 1 2[  ] ==( 4X 10.0 Gbps Active/ LinkUp)==> 3 1[  ] "bee" ( ))");
    folder.write("tables", R"(Unicast lids [0-3] of switch Lid 1 guid 0xa1 ('top'):
0x0001 000 # Switch portguid 0xa1: 'top'
0x0002 001 # Channel Adapter portguid 0xb1: 'ant'
0x0003 002 # Channel Adapter portguid 0xc1: 'bee')");
    EXPECT_THAT(run({"verify", "links", "tables"}, 0), AllOf(HasSubstr("2 host ports"), Not(HasSubstr("W4311"))));
}

TEST_F(Weft, TellsNamesakesApartInAFormThatItAcceptsBack) {
    Topology topology = generated("ring 3 1");
    for (const SwitchId id : topology.switches()) topology.describe(topology[id].node, "twin");
    folder.write("f.net", write_fabric(topology));
    const std::string name = fmt::format("twin ({})", topology.node_of(SwitchId{1}).guid);
    EXPECT_THAT(run({"plan", "f.net", "--without", "twin:1"}, 2), AllOf(HasSubstr("E4013"), HasSubstr(name)));
    EXPECT_THAT(run({"plan", "f.net", "--without", name + " port 1"}, 1), HasSubstr("node00001 (" + name + " port 1)"));
}

TEST_F(Weft, PrintsNoControlCharacterFromADescription) {
    folder.write("f.net", "Switch 2 \"s\"\n[1] \"h\"[1]\nHca 1 \"h\" # \"a\x1b]0;\xff\"\n[1] \"s\"[1]\n");
    EXPECT_THAT(run({"plan", "f.net", "--without", "s:1"}, 1),
                AllOf(HasSubstr("a\\x1b]0;\\xff"), Not(HasSubstr("\x1b"))));
    EXPECT_THAT(run({"plan", "f.net", "--without", "s:1", "--json"}, 1), HasSubstr("a\\\\x1b]0;\\\\xff"));
}

}  // namespace
}  // namespace weft::test
