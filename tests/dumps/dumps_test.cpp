#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "dumps/readers.hpp"
#include "dumps/writers.hpp"
#include "planner/planner.hpp"
#include "routing/engines.hpp"
#include "support/fabrics.hpp"
#include "verify/traffic.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;

std::string dump(std::string_view file_name, const DumpSource& source) {
    std::string text;
    std::ranges::find(dump_formats(), file_name, &DumpFormat::file_name)->write(source, [&](auto piece) {
        text += piece;
    });
    return text;
}

std::string error_in(std::string_view text) {
    const auto tables = read_tables(text, "t");
    return tables ? "no error" : to_string(tables.error());
}

struct Dumps : testing::Test {
    Topology topology = generated("fattree2 4 3 2 2", 1);
    Routes routes = *find_engine("auto")->route(topology, {});

    [[nodiscard]] std::string text(std::string_view name = "opensm-lfts.dump") const {
        return dump(name, {topology, routes});
    }

    [[nodiscard]] static RoutingOptions from_file(std::string_view tables) {
        return {.engines = {"file"},
                .no_fallback = true,
                .stored_tables = std::make_shared<StoredTables>(value_of(read_tables(tables, "t")))};
    }
    [[nodiscard]] Plan plan(const RoutingOptions& options) const {
        return value_of(Planner(options).plan(topology, {}));
    }
};

TEST_F(Dumps, OfTablesLoadAsTheyWereWritten) {
    topology.describe(NodeId{0}, "x'\n0x0001 009 # portguid 0x1");
    for (const char* name : {"opensm-lfts.dump", "opensm.fdbs"}) {
        const Plan loaded = plan(from_file(text(name)));
        EXPECT_TRUE(loaded.routes->tables == routes.tables) << name;
        EXPECT_TRUE(loaded.warnings.empty());
    }
}

TEST_F(Dumps, FollowTheirPortsToNewLids) {
    const RoutingOptions options = from_file(text());
    const Lid first = topology[EndPortId{0}].lid, last = topology[EndPortId{11}].lid;
    topology.set_lid(EndPortId{0}, last, 1);
    topology.set_lid(EndPortId{11}, Lid{200}, 1);
    const Plan loaded = plan(options);
    for (const SwitchId at : topology.switches()) {
        EXPECT_EQ(loaded.routes->tables[at][last + 1], routes.tables[at][first + 1]);
        EXPECT_EQ(loaded.routes->tables[at][Lid{200}], routes.tables[at][last]);
    }
}

TEST_F(Dumps, ThatNoLongerFitAreMendedWithAWarning) {
    const RoutingOptions options = from_file(text());
    topology.set_present(switch_named(topology, "spine0001"), false);
    EXPECT_THAT(fmt::format("{}", fmt::join(plan(options).warnings, "\n")),
                testing::AllOf(HasSubstr("the fabric has no switch"), HasSubstr("routes to 1 port"),
                               HasSubstr("did not arrive")));
}

TEST_F(Dumps, WithACreditLoopAreRefused) {
    topology = generated("ring 5 1");
    routes = *find_engine("minhop")->route(topology, {});
    EXPECT_THAT(Planner(from_file(text())).plan(topology, {}).error().cause,
                HasSubstr("file fails the verifier: a credit loop"));
    EXPECT_THAT(Planner({.engines = {"file"}, .no_fallback = true}).plan(topology, {}).error().cause,
                HasSubstr("lfts_file"));
}

TEST_F(Dumps, OfHopCountsSteerTheFileEngine) {
    const auto fullest = [&](const std::string& matrix) {
        const auto hops = std::make_shared<StoredHops>(value_of(read_hop_matrix(matrix, "m")));
        return measure_link_loads(topology,
                                  plan({.engines = {"file"}, .no_fallback = true, .stored_hops = hops}).routes->tables)
            .max_routes;
    };
    const std::string matrix = text("opensm-lid-matrix.dump");
    const std::string one_way = absl::StrReplaceAll(matrix, {{"02 ff ff ff 02 02 02 02", "02 ff ff ff 02 04 04 04"}});
    EXPECT_EQ(fullest(matrix), 2 * 9);  // a leaf's 6 LIDs come down 4 cables, from 9 hosts
    EXPECT_EQ(fullest(one_way), 3 * 9 * 2);
    EXPECT_FALSE(read_hop_matrix("Switch: guid 0x1\n0x0001: 00 zz\n", "m"));
}

TEST_F(Dumps, ShowGroupsVlsAndTheOrderOfHosts) {
    DumpSource source{topology, routes, EndPortId{0}};
    source.groups = [](SwitchId) { return std::vector<GroupPorts>{{first_multicast_lid, {PortNum{1}, PortNum{17}}}}; };
    EXPECT_THAT(dump("opensm.mcfdbs", source), HasSubstr("Out Port(s)\n0xC000 : 0x001  0x011 \n"));
    EXPECT_THAT(dump("opensm-subnet.lst", source), testing::StartsWith("{ CA-SM Ports:01"));
    EXPECT_THAT(text("opensm-sl2vl.dump"), HasSubstr("\n0   1   : 0  1  2  3  4  5  6  7  0  1"));
    routes.host_order = {EndPortId{1}, EndPortId{}};
    EXPECT_EQ(text("opensm-ftree-ca-order.dump"), "0x0004\tnode00001\n0xFFFF\tDUMMY\n");
}

TEST(ReadTables, TakesATerminalLogOfIbroute) {
    const StoredTables stored = value_of(
        read_tables("\xEF\xBB\xBF$ ibroute -a 3\r\n"
                    "Unicast lids [0x0-0x2] of switch DR path slid 0; dlid 0; 0,1 guid 0x00000000000000a1 (guid 7):\r\n"
                    "  Lid  Out   Destination\r\n       Port     Info \r\n"
                    "0x0000 255 : (path #0 - illegal port)\r\n"
                    "0x0001\t019 : (Channel Adapter portguid 0x00000000000000b1: 'host')\r\n"
                    "ibroute: iberror: failed\r\n\r\n"
                    "Multicast\tmlids [0xc000-0xc3ff] of switch Lid 3 guid 0xa1 (leaf):\r\n0xc000    x x\r\n"
                    "UNICAST\xC2\xA0LIDS [0x2-0x2] OF SWITCH LID 3 GUID 0XA1 (LEAF):\r\n"
                    "0X0002 008",
                    "t"));
    ASSERT_EQ(stored.switches.size(), 1);
    EXPECT_EQ(stored.switches[0].guid, Guid{0xa1});
    EXPECT_EQ(stored.switches[0].contents[Lid{1}], PortNum{19});
    EXPECT_EQ(stored.switches[0].contents[Lid{2}], PortNum{8});
    EXPECT_EQ(stored.holders[Lid{1}], Guid{0xb1});
}

TEST(ReadTables, NamesTheLineAndCauseOfAMistake) {
    const std::string heading = "Unicast lids [0-9] of switch Lid 2 guid 0xa1 ('leaf'):\n";
    EXPECT_THAT(error_in(heading + "0x0001 300"), HasSubstr("t:2: this entry has no port number"));
    EXPECT_THAT(error_in(heading + "0xc000 001"), HasSubstr("unicast LID"));
    EXPECT_THAT(error_in(heading + "0x0001 001\n" + heading + "0x0001 002"), HasSubstr("t:4: an earlier line"));
    EXPECT_THAT(error_in("0x0001 001"), HasSubstr("before any switch"));
    EXPECT_THAT(error_in("Unicast lids [0-9] of swi"), HasSubstr("GUID"));
    EXPECT_THAT(error_in(heading), HasSubstr("holds no switch's table"));
    const std::string filler = std::string(1022, ' ') + "\r\n";
    std::string large = heading;
    for (int line = 0; line < 2000; ++line) large += filler;
    EXPECT_THAT(error_in(large + "0x0001"), HasSubstr("t:2002:"));
}

}  // namespace
}  // namespace weft::test
