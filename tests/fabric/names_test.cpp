#include <gmock/gmock.h>

#include <set>

#include "base/text.hpp"
#include "fabric/descriptions.hpp"
#include "fabric/lookup.hpp"
#include "support/fabrics.hpp"

namespace weft::test {
namespace {

std::string named_by(const Topology& topology, std::string_view text) {
    const auto found = look_up(topology, text);
    if (!found) return to_string(found.error());
    return found->port == no_port ? topology.name(found->node) : topology.name(*found);
}

void expect_found(const Topology& topology, const std::string& text, PortRef wanted) {
    const auto found = look_up(topology, printable(text));
    ASSERT_TRUE(found) << text << ": " << to_string(found.error());
    EXPECT_EQ(found->node, wanted.node) << text;
    if (wanted.port != no_port) {
        EXPECT_EQ(found->port, wanted.port) << text;
    }
}

void expect_all_names_accepted(const Topology& topology) {
    std::set<std::string> names;
    for (const NodeId id : topology.nodes()) {
        const std::string name = topology.name(id);
        EXPECT_TRUE(names.insert(folded(name)).second) << name;
        const PortRef first{id, PortNum{1}};
        expect_found(topology, name, {id, no_port});
        for (const std::string& text : {name + ":1", name + "[1]", topology.name(first)})
            expect_found(topology, text, first);
    }
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id)) expect_found(topology, topology.name(id), topology[id].at);
}

TEST(Names, NamesakesGetTheirGuidsForAsLongAsTheyAreNamesakes) {
    Topology topology = generated("ring 3 1");
    const NodeId first = node_named(topology, "sw00"), second = node_named(topology, "sw01");
    const Topology before = topology;
    topology.describe(second, " SW00");
    EXPECT_EQ(topology.name(first), fmt::format("sw00 ({})", topology[first].guid));
    EXPECT_EQ(topology.name(second), fmt::format("SW00 ({})", topology[second].guid));
    EXPECT_EQ(before.name(first), "sw00");
    EXPECT_THAT(named_by(topology, "sw00"),
                testing::HasSubstr(fmt::format("E4013 \"sw00\" matches 2 nodes: {}, {}.", topology.name(first),
                                               topology.name(second))));

    const std::string printed = topology.name(second);
    topology.describe(second, "other");
    EXPECT_EQ(topology.name(first), "sw00");
    EXPECT_EQ(named_by(topology, printed), "other");

    topology.describe(second, "sw00");
    topology.retire(second);
    topology.retire(second);
    EXPECT_EQ(topology.name(first), "sw00");
}

TEST(Names, AreAcceptedBackWhateverTheDescriptionsAre) {
    const Topology plain = generated("ring 3 2");
    const NodeId victim = node_named(plain, "sw00"), one = node_named(plain, "node00001"),
                 other = node_named(plain, "node00002");
    const std::string guid = to_string(plain[victim].guid);
    for (const std::string& text : std::vector<std::string>{"",
                                                            "sw00",
                                                            "sw00:1",
                                                            "sw00 Port 1",
                                                            "sw00[1]",
                                                            "rack:1",
                                                            "2",
                                                            "2:1",
                                                            "4000",
                                                            guid,
                                                            guid + ":1",
                                                            guid.substr(2),
                                                            "x (" + guid + ")",
                                                            "x (" + guid + "):1",
                                                            "node00000 (sw00 port 1)",
                                                            "a (b port 1)",
                                                            "a (b",
                                                            "a) (",
                                                            "two  spaces",
                                                            "\x1b[31m\xff",
                                                            "localhost HCA-1",
                                                            std::string(300, 'x')}) {
        SCOPED_TRACE(text);
        Topology topology = plain;
        topology.describe(one, text);
        expect_all_names_accepted(topology);
        topology.describe(other, text);
        expect_all_names_accepted(topology);
        EXPECT_LT(topology.name(one).size(), 130U);
    }
}

TEST(Names, AReplacementTakesTheNameButANamelessDeviceDoesNot) {
    Topology topology = generated("ring 4 1");
    const NodeId gone = node_named(topology, "sw00"), present = node_named(topology, "sw01");
    topology.set_present(topology[gone].switch_id, false);
    topology.describe(present, "sw00");
    EXPECT_EQ(named_by(topology, "sw00"), topology.name(present));

    for (const NodeId id : {gone, present}) topology.describe(id, "Quantum Mellanox Technologies");
    EXPECT_THAT(named_by(topology, "Quantum"), testing::StartsWith("E4013"));
}

TEST(Names, GuidsAreReadAsToolsPrintThem) {
    for (const char* text : {"0x0002c90300001234", "2c90300001234", "0002:c903:0000:1234", "S-0002c90300001234",
                             "00:02:c9:03:00:00:12:34"})
        EXPECT_EQ(parse_guid(text), Guid{0x0002c90300001234}) << text;
    for (const char* text : {"", "0x12", "0x0002c90300001234:1", "leaf0001"}) EXPECT_FALSE(parse_guid(text)) << text;
}

TEST(Names, MakersTextsAndPlaceholdersNameNobody) {
    for (const char* text : {"", "localhost mlx5_0", "LOCALHOST.localdomain HCA-1", "localhost6 HCA-1", "(none) HCA-1",
                             " HCA-1", "mlx5_0", "MT4123 ConnectX6   Mellanox Technologies", "MT25408 ConnectX",
                             "QLogic Infiniband HCA qib0", "SwitchX -  Mellanox Technologies"})
        EXPECT_TRUE(is_anonymous(text)) << text;
    for (const char* text : {"node01 HCA-1", "localhost-a mlx5_0", "mt4123 mlx5_0", "hca-1 HCA-1", "qib", "leaf"})
        EXPECT_FALSE(is_anonymous(text)) << text;
}

TEST(AggregationNodes, AreKnownByTheirHardwareAndNeverByTheirText) {
    const auto file = read_fabric(R"(
switchguid=0x5000
Switch 41 "sw"
[1] "liar"[1]
[2] "by id"[1]
[40] "close guid"[1]
[41] "by place"[1]

caguid=0x9000
Ca 1 "liar" # "Mellanox Technologies Aggregation Node"
[1] "sw"[1]

vendid=0x2c9
devid=0xcf09
caguid=0xa000
Ca 1 "by id"
[1] "sw"[2]

caguid=0x5004
Ca 1 "close guid"
[1] "sw"[40]

caguid=0x5008
Ca 1 "by place"
[1] "sw"[41]
)",
                                  "f.net");
    ASSERT_TRUE(file);
    std::vector<std::string> found;
    for (const NodeId id : file->topology.nodes())
        if (file->topology[id].is_aggregation_node()) found.push_back(file->topology.name(id));
    EXPECT_THAT(found, testing::ElementsAre("by id", "by place"));
}

}  // namespace
}  // namespace weft::test
