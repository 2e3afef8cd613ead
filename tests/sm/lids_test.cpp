#include <gmock/gmock.h>

#include "sm/addresses/lid_assigner.hpp"
#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

class Lids : public testing::Test {
protected:
    void plant(std::size_t host, unsigned lid) {
        cluster.fabric.edit(cluster.host(host).node).ports[PortNum{1}].info.lid = Lid{lid};
    }
    void limit_tables(std::uint16_t capacity) {
        for (const SwitchId id : cluster.topology().switches())
            cluster.fabric.edit(cluster.topology()[id].node).switch_info.lft_capacity = capacity;
    }
    [[nodiscard]] unsigned lid(std::size_t host) const { return cluster.fabric.lid(cluster.host(host)).value(); }
    [[nodiscard]] Guid guid(std::size_t host) const { return cluster.fabric[cluster.host(host)].guid; }

    Cluster cluster{"fattree2 4 2 2"};  // 8 hosts and 6 switches
};

TEST_F(Lids, ValidOnesAreKeptAndClashesAndNonsenseResolved) {
    plant(1, 700);
    plant(2, 90);
    plant(3, 90);
    plant(4, 65535);
    plant(5, 0xC001);
    cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(lid(1), 700U);
    EXPECT_TRUE(lid(2) == 90 || lid(3) == 90);
}

TEST_F(Lids, StoredOnesSettleAClashAndAreKeptForAbsentPorts) {
    plant(2, 90);
    plant(3, 90);
    Station& station = cluster.start();
    station.storage->save_lids({{guid(3), Lid{90}, Lid{90}}, {guid(4), Lid{50}, Lid{50}}, {Guid{77}, Lid{1}, Lid{4}}});
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(lid(3), 90U);
    EXPECT_EQ(lid(4), 50U);
    EXPECT_GT(lid(0), 4U);
    EXPECT_EQ(station.storage->lids().size(), 15U);
}

TEST_F(Lids, ReassigningForgetsWhatPortsHold) {
    plant(1, 700);
    cluster.start({.reassign_lids = true});
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_LE(lid(1), 14U);
}

TEST_F(Lids, LmcGivesAlignedRangesThatAllArrive) {
    plant(1, 101);
    cluster.start({.lmc = 2});
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(lid(1) % 4, 0U);
    EXPECT_EQ(cluster.fabric.send_data({cluster.host(7), Lid{lid(1) + 3}}).copies(cluster.host(1)), 1U);
}

TEST_F(Lids, TheSmallestTableSetsTheLimit) {
    plant(1, 700);
    cluster.fabric.edit(cluster.node("spine0001")).switch_info.lft_capacity = 64;
    cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_LT(lid(1), 64U);
}

TEST_F(Lids, AnLmcThatDoesNotFitIsSaidBeforeAnyWrite) {
    limit_tables(512);
    const Station& station = cluster.start({.lmc = 7});
    cluster.loop.run_for(1min);
    EXPECT_EQ(station.log.count("E1141 LMC 7 does not fit"), 1U) << station.log.text();
    EXPECT_EQ(cluster.fabric.statistics().sets, 0U);
}

TEST_F(Lids, OneTooManyLeavesTheRestWorking) {
    limit_tables(14);
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(station.log.count("E1142 No LID is left for node00007"), 1U) << station.log.text();
    EXPECT_EQ(cluster.faults({cluster.host(7).node}), "");

    cluster.fabric.cut(cluster.host(3));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

TEST(LidSpace, IsUsedToItsLastLidAndNoFurther) {
    Topology topology = test::generated("fattree2 210 233 11");
    topology.add_node({.type = NodeType::switch_node, .guid = Guid{1}}, 36);
    ASSERT_EQ(topology.end_ports().size(), last_unicast_lid.value() + 1U);
    std::vector<sm::LidClaim> claims;
    for (const EndPortId id : topology.end_ports()) {
        topology.set_lid(id, Lid{});
        claims.push_back({id});
    }
    const std::vector<EndPortId> unserved = sm::LidAssigner({}, {}).assign(topology, claims);
    ASSERT_EQ(unserved.size(), 1U);
    EXPECT_TRUE(topology.is_host(unserved.front()));
    EXPECT_EQ(topology.highest_lid(), last_unicast_lid);
}

TEST_F(Lids, ThoseAbsentLongestAreReclaimedFirst) {
    limit_tables(14);
    cluster.fabric.cut(cluster.host(7));
    cluster.start();
    ASSERT_TRUE(cluster.settle());
    const unsigned oldest = lid(4);
    for (const std::size_t host : {4, 2, 6}) {
        cluster.fabric.cut(cluster.host(host));
        ASSERT_TRUE(cluster.settle());
    }
    cluster.fabric.restore(cluster.host(7));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(lid(7), oldest);
    EXPECT_EQ(cluster.faults(), "");
}

}  // namespace
}  // namespace weft
