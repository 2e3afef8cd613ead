#include "fabric/hosts.hpp"

#include <gmock/gmock.h>

#include "fabric/host_list.hpp"
#include "fabric/lookup.hpp"
#include "support/fabrics.hpp"

namespace weft::test {
namespace {

std::string expanded(std::string_view list) {
    const auto names = expand_host_list(list);
    return names ? fmt::to_string(fmt::join(*names, " ")) : std::string(names.error().code.text());
}

TEST(HostList, ExpandsAsSlurmDoes) {
    EXPECT_EQ(expanded("gpu[08-10,3],login1"), "gpu08 gpu09 gpu10 gpu3 login1");
    EXPECT_EQ(expanded("n[9-11] n[009-10],,n[1-02]"), "n9 n10 n11 n009 n010 n1 n2");
    EXPECT_EQ(expanded("r[1-2]n[0,5]-ib"), "r1n0-ib r1n5-ib r2n0-ib r2n5-ib");
    for (const char* bad : {"n[", "n]", "n[]", "n[3-1]", "n[a-c]", "n[1-]", "n[-1]", "n[[1]]", "n[0x1]", "n[1-2-3]"})
        EXPECT_EQ(expanded(bad), "E3100") << bad;
    for (const char* huge : {"n[0-65536]", "a[1-999]b[1-999]", "a[1-40000],b[1-40000]", "n[0-999999999999999999]"})
        EXPECT_EQ(expanded(huge), "E3101") << huge;
    EXPECT_EQ(expand_host_list("n[1-65536]")->size(), most_listed_hosts);
}

TEST(HostList, CompressesWithoutChangingAName) {
    EXPECT_EQ(compress_host_list({"gpu10", "gpu09", "login", "gpu12", "gpu09", "gpu", "io7"}),
              "gpu,gpu[09-10,12],io7,login");
    EXPECT_EQ(compress_host_list({"n9", "n10", "n011", "n99", "n100"}), "n[9-10,99,011,100]");
    EXPECT_EQ(compress_host_list({}), "");
}

TEST(HostList, CompressesInRankOrder) {
    EXPECT_EQ(compress_in_order({"n3", "n4", "n7", "n1", "n2", "n2", "m1", "a b1", "a b2"}),
              "n[3-4,7],n[1-2],n2,m1,a b1,a b2");
}

struct NamedHosts : testing::Test {
    NamedHosts() {
        std::size_t at = 0;
        for (const char* text : {"gpu01 mlx5_10", "GPU01.example.org mlx5_2", "gpu02 HCA-1", "gpu02", "gpu010 HCA-1",
                                 "localhost HCA-1", "localhost HCA-2", "MT4129 ConnectX7   Mellanox Technologies",
                                 "leaf0001 HCA-1", "io.a.org HCA-1", "io.b.org HCA-1", "Storage array left"})
            topology.describe(NodeId{at++}, text);
        topology.describe(node_named(topology, "spine0000"), "MF0;ib1:MQM9700/U1");
        topology.describe(node_named(topology, "spine0001"), "MF0;ib10:MQM9700/U1");
    }

    std::string found(std::string_view text) const {
        const auto all = look_up_all(topology, text);
        if (!all) return to_string(all.error());
        std::vector<std::string> names;
        for (const PortRef each : *all)
            names.push_back(each.port == no_port ? topology.name(each.node) : topology.name(each));
        return fmt::to_string(fmt::join(names, "|"));
    }

    Topology topology = generated("fattree2 4 3 2");
};

TEST_F(NamedHosts, AreToldApartByTheirNames) {
    const Hosts hosts(topology);
    EXPECT_EQ(hosts.all().size(), 10U);
    EXPECT_EQ(hosts.named("gpu01")->rails.size(), 2U);
    EXPECT_EQ(hosts.named("gpu01.example.org"), hosts.of(NodeId{0}));
    EXPECT_EQ(hosts.named("gpu02.example.org"), hosts.of(NodeId{3}));
    EXPECT_NE(hosts.named("io.a.org"), hosts.named("io.b.org"));
    for (const char* none : {"io", "localhost", "MT4129", "Storage", "gpu01.other.org", ""})
        EXPECT_EQ(hosts.named(none), nullptr) << none;
    EXPECT_FALSE(hosts.of(NodeId{5})->is_named);
    EXPECT_EQ(hosts.of(node_named(topology, "leaf0000")), nullptr);
}

TEST_F(NamedHosts, KeepRailsThatAreDownButNotThoseReplaced) {
    topology.edit(NodeId{7}).system_guid = topology[NodeId{2}].system_guid;
    const PortRef old{NodeId{2}, PortNum{1}}, place = topology[old].peer;
    topology.disconnect(old);
    EXPECT_EQ(Hosts(topology).named("gpu02")->rails.size(), 3U);

    const PortRef spare{topology.add_node({.guid = Guid{0x1234}, .description = "gpu02 HCA-1"}, 1), PortNum{1}};
    topology.add_end_port(spare, Guid{0x1235});
    topology.connect(spare, place);
    const Hosts hosts(topology);
    EXPECT_THAT(hosts.named("gpu02")->adapters, testing::UnorderedElementsAre(NodeId{3}, NodeId{7}, spare.node));
}

TEST_F(NamedHosts, AndListsStandWhereverANodeDoes) {
    EXPECT_EQ(found("gpu02"), "gpu02|gpu02 HCA-1");
    EXPECT_EQ(found("gpu[02,010]:1"), "gpu02 port 1|gpu02 HCA-1 port 1|gpu010 HCA-1 port 1");
    EXPECT_EQ(found("gpu[010]"), "gpu010 HCA-1");
    EXPECT_EQ(found("gpu02 HCA-1,gpu01 mlx5_10"), "gpu02 HCA-1|gpu01 mlx5_10");
    EXPECT_EQ(found("gpu010 ib1 gpu010"), "gpu010 HCA-1|MF0;ib1:MQM9700/U1");
    EXPECT_EQ(found("leaf0001[2]"), "leaf0001 port 2");
    EXPECT_EQ(found("leaf000[0-1]"), "leaf0000|leaf0001");
    EXPECT_EQ(found("array"), "Storage array left");
    EXPECT_THAT(found("gpu[01-05]"), testing::HasSubstr("3 names of the list: gpu[03-05]."));
    EXPECT_THAT(found("gpu[05-01]"), testing::StartsWith("E3100"));
    EXPECT_THAT(found("gpu"), testing::StartsWith("E4013"));
    EXPECT_THAT(found("localhost"), testing::StartsWith("E4013"));
    EXPECT_THAT(found("gpu02:2"), testing::StartsWith("E4014"));
    EXPECT_FALSE(NodeNames(topology).find_whole("array"));
}

TEST_F(NamedHosts, CannotPassForAList) {
    topology.describe(NodeId{5}, "gpu[02,010]");
    topology.describe(NodeId{6}, "a,b[");
    EXPECT_EQ(found("gpu[02,010]"), "gpu02|gpu02 HCA-1|gpu010 HCA-1");
    EXPECT_EQ(found("a,b["), "a,b[");
}

TEST_F(NamedHosts, EveryPrintedNameLeadsToItsNode) {
    const NodeNames names(topology);
    for (const NodeId id : topology.nodes())
        EXPECT_THAT(value_of(names.find(topology.name(id))), testing::Contains(PortRef{id, no_port}))
            << topology.name(id);
    for (const EndPortId id : topology.end_ports())
        if (topology.is_host(id)) {
            EXPECT_EQ(value_of(names.find(topology.name(id))), std::vector{topology[id].at}) << topology.name(id);
        }
}

}  // namespace
}  // namespace weft::test
