// One small fabric, as each tool prints it.
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "support/fabrics.hpp"

namespace weft::test {
namespace {

constexpr std::string_view link_info = R"(CA: a "q": b:
      0x00000000000000b1      4    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       2    1[  ] "top" ( )
      0x00000000000000b2      5    2[  ] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp) (HOQ:16 VL_Stall:7)==>  3 1[ 7] "low" (Could be 4X )
Switch: 0x00000000000000a1 top:
           2    1[  ] ==( 4X        53.125 Gbps Active/  LinkUp)==>       4    1[  ] "a "q": b" ( )
           2    2[  ] ==( 4X           2.5 Gbps Active/  LinkUp)==>       3    2[  ] "low" ( )
           2    3[  ] ==(                Down/ Polling)==>             [  ] "" ( )
Switch 0x00000000000000a2 low:
           3    1[ 7] ==( 1X  10.0 Gbps (FDR10) Active/  LinkUp)==>       5    2[  ] "a "q": b" ( )
           3    2[  ] ==( 4X           2.5 Gbps Active/  LinkUp)==>       2    2[  ] "top" ( )
)";

constexpr std::string_view link_lines =
    R"(0xb1 "    a "q": b"  4  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0xa1  2  1[  ] "top" ( )
0xb2 "    a "q": b"  5  2[  ] ==( 1X 10.0 Gbps (FDR10) Active/  LinkUp)==>  0xa2  3  1[  ] "low" ( )
0xa1 "         top"  2  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  0xb1  4  1[  ] "a "q": b" ( )
0xa1 "         top"  2  2[  ] ==( 4X 2.5 Gbps Active/  LinkUp)==>  0xa2  3  2[  ] "low" ( )
0xa1 "         top"  2  3[  ] ==( 4X 2.5 Gbps Initialize/  LinkUp)==>      "Port not available"
0xa2 "         low"  3  1[  ] ==( 1X 10.0 Gbps (FDR10) Active/  LinkUp)==>  0xb2  5  2[  ] "a "q": b" ( )
0xa2 "         low"  3  2[  ] ==( 4X 2.5 Gbps Active/  LinkUp)==>  0xa1  2  2[  ] "top" ( )
)";

std::string subnet_list(bool from_both_ends) {
    const auto end = [](const char* head, int node, int port_guid, const char* text, int lid, int port) {
        return fmt::format(
            "{{ {0} SystemGUID:{1:016x} NodeGUID:{1:016x} PortGUID:{2:016x} VenID:0002C9 DevID:10170000 "
            "Rev:000000A1 {{{3}}} LID:{4:04X} PN:{5:02X} }} ",
            head, node, port_guid, text, lid, port);
    };
    std::string text;
    const auto add = [&](const std::string& one, const std::string& other, const char* rate) {
        text += one + other + rate;
        if (from_both_ends) text += other + one + rate;
    };
    const char* host = "x} LID:9 PN:9 } {";
    add(end("CA-SM Ports:02", 0xb0, 0xb1, host, 4, 1), end("SW Ports:24", 0xa1, 0xa1, "top", 2, 1),
        "PHY=4x LOG=ACT SPD=50\n");
    add(end("CA Ports:02", 0xb0, 0xb2, host, 5, 2), end("SW Ports:24", 0xa2, 0xa2, "low", 3, 1),
        "PHY=1x LOG=ACT SPD=FDR10\n");
    add(end("SW Ports:24", 0xa1, 0xa1, "top", 2, 2), end("SW Ports:24", 0xa2, 0xa2, "low", 3, 2),
        "PHY=4x LOG=INI SPD=2.5\n");
    return text;
}

// Each cable of a switch, by LID, port and rate. Or the first error.
std::string cabling_in(std::string_view text) {
    const auto file = read_fabric(text, "f");
    if (!file) return to_string(file.error().front());
    const Topology& topology = file->topology;
    const auto lid_at = [&](PortRef at) {
        const Node& node = topology[at.node];
        return topology[node.ports[node.is_switch() ? management_port : at.port].end_port].lid;
    };
    std::set<std::string> cables;
    for (const SwitchId id : topology.switches())
        for (const PortNum number : topology.node_of(id).external_ports())
            if (const Port& port = topology[SwitchPort{id, number}]; port.peer)
                cables.insert(fmt::format("{}:{} {}:{} {}", topology.name(id), number, lid_at(port.peer),
                                          port.peer.port, port.link.rate));
    return fmt::to_string(fmt::join(cables, ", "));
}

constexpr std::string_view cabling = "low:1 5:2 1xFDR10, low:2 2:2 4xSDR, top:1 4:1 4xHDR, top:2 3:2 4xSDR";

std::string with_replaced(std::string_view text, const char* from, const char* to) {
    return absl::StrReplaceAll(std::string(text), {{from, to}});
}

TEST(CableLists, AllFormsMeanTheSameHoweverTheyWereSaved) {
    for (const std::string& text : {std::string(link_info), std::string(link_lines), subnet_list(true),
                                    subnet_list(false), std::string(link_info.substr(link_info.find("Switch"))),
                                    std::string(link_lines.substr(link_lines.find("\n0xa1")))})
        for (const std::string& saved :
             {text, "\xEF\xBB\xBF" + with_replaced(text, "\n", "\r\n\r\n"), with_replaced(text, " ", "\t"),
              with_replaced(text, "  ", "\u00a0"),
              "[root@head ~]# cat list\nibwarn: [77] mad_rpc: failed\n" + text + "$ ", lower_case(text)})
            EXPECT_EQ(cabling_in(saved), cabling) << saved;
}

TEST(CableLists, APortReportMayHoldOnlySwitchesAndComeFromAWordProcessor) {
    const std::string line = "SW 2 1 0xa1 4x QDR - CA 4 1 0xb1 ( 'top' - 'ant' )";
    for (const std::string& saved :
         {line, with_replaced(line, " ", "\u00a0"), with_replaced(line, "QDR -", "QDR \u2013")}) {
        const Topology topology = parsed(saved);
        EXPECT_EQ(topology.name(topology.owner_of(Lid{4})), "ant (top port 1)") << saved;
    }
}

TEST(CableLists, KeepWhatEachFormSaysOfANode) {
    const Topology from_links = parsed(link_info), from_list = parsed(subnet_list(true));
    EXPECT_EQ(from_links.nodes().size(), 3);
    EXPECT_EQ(from_links.name(from_links.find_end_port(Guid{0xb2})), R"(a "q": b (low port 1))");
    EXPECT_EQ(from_links.node_of(SwitchId{0}).external_ports().size(), 3);
    const Node& host = from_list[from_list.find_node(Guid{0xb0})];
    EXPECT_EQ(host.description, "x} LID:9 PN:9 } {");
    EXPECT_EQ(host.device_id, 0x1017);
    EXPECT_EQ(from_list.node_of(SwitchId{0}).external_ports().size(), 36);
}

TEST(CableLists, AFileThatWasCutShortIsRefused) {
    using testing::HasSubstr;
    const std::string list = subnet_list(true);
    EXPECT_THAT(cabling_in(list.substr(0, list.rfind("\n{"))), HasSubstr("E4008 f:5"));
    EXPECT_THAT(cabling_in(list.substr(0, list.size() - 60)), HasSubstr("E4001 f:6"));
    EXPECT_THAT(cabling_in(link_info.substr(0, link_info.find("Switch 0x"))), HasSubstr("leads to \"low, LID 3\""));
    EXPECT_THAT(cabling_in(link_info.substr(0, link_info.rfind("2    2["))), HasSubstr("E4001 f:10"));
    EXPECT_THAT(cabling_in(link_info.substr(link_info.find('\n'))), HasSubstr("E4002 f:2"));
    EXPECT_THAT(cabling_in(link_lines.substr(0, link_lines.find("\n0xa2"))), HasSubstr("E4007"));
}

TEST(CableLists, ANodeNeedsAGuid) {
    EXPECT_THAT(cabling_in("SW 2 1 0x0 4x QDR - CA 4 1 0xb1 ( 'top' - 'ant' )"), testing::StartsWith("E4016 f:1"));
}

TEST(CableLists, LinkInfoWithoutLidsGoesByDescriptionsAndNeverGuesses) {
    const auto line = [](const char* guid, int port, int far_port, const char* far) {
        return fmt::format(" {} 0 {}[  ] ==( 4X 10.0 Gbps Initialize/ LinkUp)==> 0 {}[  ] \"{}\" ( )\n", guid, port,
                           far_port, far);
    };
    const auto fabric = [&](const char* second) {
        return "Switch: 0xa1 one:\n" + line("", 1, 1, "host") + "Switch: 0xa2 " + second + ":\n" +
               line("", 1, 1, "host") + "CA: host:\n" + line("0xb1", 1, 1, second) + "CA: host:\n" +
               line("0xc1", 1, 1, "one");
    };
    const Topology topology = parsed(fabric("two"));
    EXPECT_EQ(topology[port_named(topology, "two", 1)].peer.node, topology.find_node(Guid{0xb1}));
    EXPECT_THAT(cabling_in(fabric("one")), testing::HasSubstr("E4015 f:2"));
}

TEST(CableLists, AnAggregationNodeIsKnownWithoutAnyGuidOfItsOwn) {
    const Topology topology = parsed(R"(Switch: 0x5000 top:
  2  1[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==>  4  1[  ] "Aggregation Node" ( )
  2 41[  ] ==( 4X 53.125 Gbps Active/ LinkUp)==>  5  1[  ] "inner" ( ))");
    EXPECT_TRUE(topology.is_host(topology.owner_of(Lid{4})));
    EXPECT_FALSE(topology.is_host(topology.owner_of(Lid{5})));
}

TEST(ReadFabric, TakesNoPortLabelForAGuid) {
    constexpr std::string_view labelled = R"(Switch 24 "S-00000000000000a1" # "top" base port 0 lid 1 lmc 0
[17]LABEL "H-00000000000000b0"[1](1)(b7) # "ant" lid 2 4xHDR
Ca 1 "H-00000000000000b0" # "ant"
[1]OWN "S-00000000000000a1"[17]LABEL # lid 2 lmc 0 "top" lid 1 4xHDR)";
    for (const char* label : {"(17)", "(1/9/1)", "(sw9p1)", "[ext 3](17)"})
        for (const char* own : {"(1)(b7)", "(b7)(1)", "(1/1/1)(b7)", " (b7) "}) {
            const std::string text = with_replaced(with_replaced(labelled, "LABEL", label), "OWN", own);
            ASSERT_EQ(cabling_in(text), "top:17 2:1 4xHDR") << text;
            EXPECT_TRUE(parsed(text).find_end_port(Guid{0xb7})) << text;
        }
}

TEST(ReadFabric, PrefersIbnetdiscoverInALogOfSeveralTools) {
    const std::string dump_text = write_fabric(generated("ring 3 1"));
    EXPECT_EQ(cabling_in(std::string(link_info) + dump_text), cabling_in(dump_text));
}

}  // namespace
}  // namespace weft::test
