#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "support/fabrics.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view dump = R"(#
# Topology file: generated on Mon Jan  5 10:00:00 2026
#
vendid=0x2c9
devid=0xd2f0
sysimgguid=0xa0
switchguid=0xa1(a2)
Switch	8 "S-00000000000000a1"		# "leaf "A" # 1" enhanced port 0 lid 3 lmc 0
[1]	"H-00000000000000b0"[1](b1) 		# "twin" lid 4 4xHDR
[2][ext 7]	"H-00000000000000b0"[2](b2) 		# "twin" lid 65535 2xNDR
[3]	"R-00000000000000c0"[1](c1) 		# "gate" lid 4 4xFDR10
[5]	"S-00000000000000a1"[6]		# "leaf" lid 3 4xQDR
[6]	"S-00000000000000a1"[5]		# "leaf" lid 3 4xQDR

caguid=0xb0
Ca	2 "H-00000000000000b0"		# "twin"
[1](b1) 	"S-00000000000000a1"[1]		# lid 4 lmc 1 "leaf" lid 3 4xHDR
[2](b2) 	"S-00000000000000a1"[2][ext 7]		# lid 65535 lmc 0 "leaf" lid 3 2xNDR

rtguid=0xc0
Rt	1 "R-00000000000000c0"		# "gate"
[1](c1) 	"S-00000000000000a1"[3]		# lid 5 lmc 0 "leaf" lid 3 4xFDR10
)";

std::string edited(std::string_view from, std::string_view to) {
    return absl::StrReplaceAll(std::string(dump), {{std::string(from), std::string(to)}});
}

std::string first_error(std::string_view text) {
    const auto file = read_fabric(text, "f.net");
    return file ? "no error" : to_string(file.error().front());
}

TEST(ReadFabric, KeepsWhatADumpSays) {
    const auto file = read_fabric(dump, "f.net");
    ASSERT_TRUE(file) << first_error(dump);
    const Topology& topology = file->topology;
    const Node& leaf = topology.node_of(SwitchId{0});
    EXPECT_EQ(leaf.description, R"(leaf "A" # 1)");
    EXPECT_EQ(leaf.device_id, 0xd2f0);
    EXPECT_TRUE(topology[SwitchId{0}].enhanced_port0);
    EXPECT_EQ(topology.owner_of(Lid{3}), topology.find_end_port(Guid{0xa2}));
    EXPECT_EQ(to_string(leaf.ports[PortNum{2}].link.rate), "2xNDR");
    EXPECT_EQ(leaf.ports[PortNum{5}].peer, (PortRef{NodeId{0}, PortNum{6}}));
    EXPECT_EQ(topology[node_named(topology, "gate")].type, NodeType::router);
}

TEST(ReadFabric, ReportsNonsenseAndClashingLidsButDoesNotAssignThem) {
    const auto file = read_fabric(dump, "f.net");
    EXPECT_THAT(file->stated_lids, testing::ElementsAre(StatedLid{Lid{3}}, StatedLid{Lid{4}, 1}, StatedLid{Lid{65535}},
                                                        StatedLid{Lid{5}}));
    EXPECT_EQ(file->topology.owner_of(Lid{5}), file->topology.find_end_port(Guid{0xb1}));
    EXPECT_EQ(file->topology[file->topology.find_end_port(Guid{0xb2})].lid, Lid{});
    EXPECT_EQ(lid_named(file->topology, "gate"), Lid{});
}

TEST(ReadFabric, MeansTheSameHoweverTheFileWasSaved) {
    const std::string clean = write_fabric(parsed(dump));
    for (const std::string& variant :
         {"\xEF\xBB\xBF" + edited("\n", "\r\n"), edited("\t", "  "), edited("\n", "\n\n  "),
          edited("Switch", "\x1B[1mSWITCH\x1B[0m"),
          edited(" 4x",
                 "\xC2\xA0"
                 "4x"),
          edited("\t", "\xC2\xA0"),
          "[root@head ~]# ibnetdiscover &\n[1] 4242\nibwarn: [77] mad_rpc: failed\n" + std::string(dump) + "$ ", clean})
        EXPECT_EQ(write_fabric(parsed(variant)), clean) << variant;
}

TEST(ReadFabric, GivesNetFilesTheGuidsAndRatesThatIbsimWould) {
    const Topology topology = parsed(R"(Hca 2 "a"
[1] "s"[1] w=2 s=7 e=2
Hca 1 "b"
[1] "s"[2]
Switch 4 "s"
[1] "a"[1] w=1 s=7 e=3
[2] "b")");
    EXPECT_EQ(topology[node_named(topology, "b")].guid, Guid{0x100003});
    EXPECT_EQ(topology[node_named(topology, "s")].guid, Guid{0x200000});
    EXPECT_TRUE(topology.find_end_port(Guid{0x100004}));
    EXPECT_EQ(to_string(topology[port_named(topology, "a", 1)].link.rate), "1xEDR");
    EXPECT_EQ(to_string(topology[port_named(topology, "b", 1)].link.rate), "4xSDR");
}

TEST(ReadFabric, ReadsThePortListing) {
    const Topology topology =
        parsed(R"(DR path slid 0; dlid 0; 0,1 -> new Switch {00000000000000a1} portnum 0 lid 0-0 ""
CA     7  2 0x00000000000000b2 4x QDR - SW     3  1 0x00000000000000a1 ( 'it's - a host' - 'leaf' )
SW     3  4 0x00000000000000a1 4x ???                                    'leaf'
SW     3  1 0x00000000000000a1 4x QDR - CA     7  2 0x00000000000000b2 ( 'leaf' - 'it's - a host' ))");
    EXPECT_EQ(topology.name(topology.owner_of(Lid{7})), "it's - a host (leaf port 1)");
    EXPECT_EQ(topology.node_of(SwitchId{0}).external_ports().size(), 4);
    EXPECT_EQ(lid_named(topology, "leaf"), Lid{3});
}

TEST(ReadFabric, NamesTheLineAndCauseOfEachMistake) {
    EXPECT_THAT(first_error(edited("[6]\t\"S-00000000000000a1\"[5]", "#")), HasSubstr("f.net:12: one-sided cable"));
    EXPECT_THAT(first_error(edited("a1\"[5]", "a1\"[1]")), HasSubstr("but line 13 leads from there to"));
    EXPECT_THAT(first_error(edited("c0\"[1]", "c9\"[1]")), HasSubstr("f.net:11: the cable leads to \"R-00"));
    EXPECT_THAT(first_error(edited("rtguid=0xc0", "rtguid=0xb0")), HasSubstr("f.net:21: node GUID 0x00000000000000b0"));
    EXPECT_THAT(first_error(edited("(c1)", "(b2)")), HasSubstr("b2 is already on line 18"));
    EXPECT_THAT(first_error(edited("[6]\t\"", "[5]\t\"")), HasSubstr("port 5 is already on line 12"));
    EXPECT_THAT(first_error(edited("Switch\t8", "Switch\t5")), HasSubstr("has no port 6"));
    EXPECT_THAT(first_error(edited("Switch\t8", "Switch\t255")), HasSubstr("cannot have 255 ports"));
    EXPECT_THAT(first_error(dump.substr(0, dump.rfind("a1\"[3]"))), HasSubstr("f.net:22: this line is cut short"));
    EXPECT_THAT(first_error(dump.substr(dump.find("[1]"))), HasSubstr("before any node"));
    EXPECT_THAT(first_error("hello\n"), HasSubstr("no switch and no adapter"));
}

TEST(WriteFabric, KeepsAHostileDescriptionOnItsLine) {
    Topology topology = generated("ring 3 1");
    topology.describe(NodeId{0}, "x\"\nSwitch 4 \"evil\"\x1b");
    EXPECT_EQ(parsed(write_fabric(topology))[NodeId{0}].description, "x\"\\x0aSwitch 4 \"evil\"\\x1b");
}

// Hosts, switches, and cables between switches.
std::array<std::size_t, 3> census(std::string_view recipe) {
    const Topology topology = parsed(write_fabric(generated(recipe)));
    std::size_t ends = 0;
    for (const SwitchId id : topology.switches())
        for (const PortNum port : topology.node_of(id).external_ports()) ends += bool(topology.far_switch({id, port}));
    return {topology.nodes().size() - topology.switches().size(), topology.switches().size(), ends / 2};
}

TEST(Generate, BuildsEachShapeAtItsSize) {
    using Census = std::array<std::size_t, 3>;
    for (const auto& [recipe, expected] :
         std::vector<std::pair<const char*, Census>>{{"fattree2 4 3 2 2", {12, 6, 16}},
                                                     {"fattree3 4", {16, 20, 32}},
                                                     {"fattree3 4 2 --io-hosts 3", {11, 12, 16}},
                                                     {"torus 4x3x2 1 --shuffle-ports", {24, 24, 60}},
                                                     {"mesh 4x3 2", {24, 12, 17}},
                                                     {"ring 5 1", {5, 5, 5}},
                                                     {"hypercube 4 1", {16, 16, 32}},
                                                     {"dragonfly 2 1 2", {10, 10, 15}},
                                                     {"dragonfly+ 3 2 2", {12, 12, 18}},
                                                     {"random 9 2 1", {9, 9, 9}},
                                                     {"fattree2 10 2 10 --fail-links 7 --fail-hosts=10%", {18, 20, 93}},
                                                     {"fattree2 4 1 4 --fail-switches 3", {4, 5, 4}},
                                                     {"ring 5 2 --fail-links 100", {2, 1, 0}}})
        EXPECT_EQ(census(recipe), expected) << recipe;
}

TEST(Generate, RepeatsFromItsSeed) {
    EXPECT_EQ(write_fabric(generated("random 12 4 1")), write_fabric(generated("random 12 4 1 --seed 1")));
    EXPECT_NE(write_fabric(generated("random 12 4 1")), write_fabric(generated("random 12 4 1 --seed 2")));
}

TEST(Generate, RefusesWhatCannotBeBuilt) {
    for (const char* recipe :
         {"", "cube 3", "fattree3", "fattree3 5", "fattree3 200", "torus 9999x9999x9999 1", "ring 3 300", "ring 0 1",
          "ring 3 1 --seed", "ring 3 1 --fail-links 101", "hypercube 99 1", "ring 3 1 --io-hosts 1",
          "ring 3 1 --fail-switches 3", "ring 3 1 --colour red"})
        EXPECT_FALSE(generate_fabric(recipe)) << recipe;
}

TEST(MissingLids, AreAlignedAndLeaveHeldOnesAlone) {
    Topology topology = *generate_fabric("ring 3 1");
    topology.set_lid(topology[SwitchId{0}].management, Lid{5});
    ASSERT_TRUE(assign_missing_lids(topology, 2));
    EXPECT_EQ(lid_named(topology, "sw00"), Lid{5});
    EXPECT_EQ(lid_named(topology, "sw01"), Lid{1});
    EXPECT_EQ(lid_named(topology, "node00000"), Lid{8});
}

TEST(MissingLids, ChangeNothingIfTheyDoNotFit) {
    Topology topology = *generate_fabric("ring 4 100");
    EXPECT_FALSE(assign_missing_lids(topology, 7));
    EXPECT_EQ(topology.highest_lid(), Lid{});
}

TEST(Topology, AHostThatLeavesKeepsItsPlaceUntilAnotherTakesIt) {
    Topology topology = generated("ring 3 1");
    const EndPortId first{0}, second{1};
    const PortRef place = topology[topology[first].at].peer;
    topology.disconnect(place);
    EXPECT_FALSE(topology[first].present);
    EXPECT_TRUE(topology.is_destination(first));

    topology.connect(topology[second].at, place);
    EXPECT_FALSE(topology.is_destination(first));
    EXPECT_EQ(topology.port_of(topology[second].attachment), place);
}

TEST(Topology, ACopyDoesNotSeeLaterChanges) {
    Topology topology = generated("ring 3 1");
    const Topology before = topology;
    topology.set_present(SwitchId{0}, false);
    EXPECT_FALSE(topology.is_destination(EndPortId{0}));
    EXPECT_FALSE(topology.far_switch({SwitchId{1}, PortNum{2}}));
    EXPECT_TRUE(before.is_destination(EndPortId{0}));
    EXPECT_EQ(before.far_switch({SwitchId{1}, PortNum{2}}).id, SwitchId{0});
}

TEST(Topology, ALidHasOneOwner) {
    Topology topology = generated("ring 3 1", 1);
    const Lid top = topology.highest_lid();
    const EndPortId loser = topology.owner_of(top);
    topology.set_lid(EndPortId{0}, top);
    EXPECT_EQ(topology[loser].lid, Lid{});
    EXPECT_FALSE(topology.owner_of(Lid{2}));
    topology.retire(NodeId{0});
    EXPECT_LT(topology.highest_lid(), top);
    EXPECT_FALSE(topology.find_node(topology[NodeId{0}].guid));
}

TEST(Topology, AHoldCoversBothEndsAndEndsWithTheCable) {
    Topology topology = generated("ring 3 1");
    const PortRef near = port_named(topology, "sw00", 2), far = topology[near].peer;
    topology.hold_out(near, true);
    EXPECT_TRUE(topology[far].held_out);
    topology.connect(near, far);
    EXPECT_FALSE(topology[near].held_out || topology[far].held_out);
}

}  // namespace
}  // namespace weft::test
