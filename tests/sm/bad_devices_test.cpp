#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;
using Reply = std::vector<std::uint8_t>;

// Changes one attribute in a node's replies.
template <class Attribute>
void falsify(Cluster& cluster, NodeId node, const std::function<void(Attribute&)>& change) {
    cluster.fabric.rewrite_replies(node, [change](const wire::Smp& request, Reply& reply) {
        if (request.header.attribute != Attribute::id) return;
        const auto payload = std::span(reply).subspan(64, 64);
        auto attribute = wire::decode<Attribute>(payload);
        change(attribute);
        wire::encode(attribute, payload);
    });
}

class BadDevices : public testing::Test {
protected:
    // The rest comes up, and one message with this code names the node.
    void expect_set_aside(NodeId node, std::string_view code) {
        const Station& station = cluster.start();
        ASSERT_TRUE(cluster.settle()) << station.log.text();
        cluster.loop.run_for(2min);
        EXPECT_EQ(cluster.faults({node}), "") << station.log.text();
        EXPECT_EQ(station.log.count("SUBNET UP"), 1U);
        EXPECT_GE(station.log.count(code), 1U) << station.log.text();
        EXPECT_LE(station.log.count(code), 4U) << station.log.text();
    }
    [[nodiscard]] bool names(NodeId node) const {
        return cluster.stations.front().log.count(cluster.topology().name(node)) > 0;
    }

    Cluster cluster{"fattree2 4 2 2"};
    NodeId spine = cluster.node("spine0001");
    NodeId host = cluster.host(5).node;
};

TEST_F(BadDevices, ASwitchWithNoLinearTableIsSetAside) {
    cluster.fabric.edit(spine).switch_info.lft_capacity = 0;
    expect_set_aside(spine, "W1110");
    EXPECT_TRUE(names(spine));
}

TEST_F(BadDevices, ASwitchWithATinyTableDoesNotStarveTheOthers) {
    cluster.fabric.edit(spine).switch_info.lft_capacity = 4;
    expect_set_aside(spine, "W1140");
}

TEST_F(BadDevices, AnImpossibleCapacityIsReportedAndTheSwitchUsed) {
    falsify<wire::SwitchInfo>(cluster, spine, [](auto& info) { info.lft_capacity = 0xFFFF; });
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(station.log.count("W1111 Switch spine0001"), 1U);
}

TEST_F(BadDevices, ASwitchWithNoPortsIsSetAside) {
    falsify<wire::NodeInfo>(cluster, spine, [](auto& info) { info.port_count = 0; });
    expect_set_aside(spine, "W1120 spine0001");
}

TEST_F(BadDevices, AHostWith255PortsIsSetAside) {
    falsify<wire::NodeInfo>(cluster, host, [](auto& info) { info.port_count = 255; });
    expect_set_aside(host, "W1120");
    EXPECT_TRUE(names(host));
}

TEST_F(BadDevices, AWrongAttributeIsNoAnswer) {
    cluster.fabric.rewrite_replies(host, [](const wire::Smp&, Reply& reply) { reply[17] ^= 1; });
    expect_set_aside(host, "answers with nonsense");
}

TEST_F(BadDevices, AShortPacketIsNoAnswer) {
    cluster.fabric.rewrite_replies(spine, [](const wire::Smp&, Reply& reply) { reply.resize(70); });
    expect_set_aside(spine, "W1101");
}

TEST_F(BadDevices, ASilentHostIsNamedByItsPlaceAndComesUpWhenItAnswers) {
    cluster.fabric.silence(host);
    expect_set_aside(host, "W1101 The node at leaf0002 port 2 does not answer");
    cluster.fabric.silence(host, false);
    cluster.loop.run_for(1min);
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(BadDevices, AHostThatOnlyIgnoresPortInfoIsNamedWithSwitchAndPort) {
    cluster.fabric.rewrite_replies(host, [](const wire::Smp& request, Reply& reply) {
        if (request.header.attribute == wire::PortInfo::id) reply.clear();
    });
    expect_set_aside(host, "W1101 node00005 (leaf0002 port 2) does not answer");
}

TEST_F(BadDevices, ASwitchThatRefusesItsTableCarriesNoRoutes) {
    cluster.fabric.rewrite_replies(spine, [](const wire::Smp& request, Reply& reply) {
        if (request.header.attribute == wire::LftBlock::id) reply[5] = 0x1C;
    });
    expect_set_aside(spine, "W1101 spine0001 refuses");
}

TEST_F(BadDevices, AHostThatAcceptsAStateAndDoesNotTakeItIsNotAskedForEver) {
    falsify<wire::PortInfo>(cluster, host, [](auto& info) { info.state = wire::PortState::init; });
    const Station& station = cluster.start();
    cluster.loop.run_for(1min);
    EXPECT_EQ(station.log.count("W1101 node00005"), 1U) << station.log.text();
    EXPECT_LT(cluster.fabric.statistics().smps, 2000U);
}

TEST_F(BadDevices, TheManagerGetsItsOwnLidThoughItsSwitchAnswersLate) {
    cluster.fabric.silence(cluster.node("leaf0000"));
    const Station& station = cluster.start({.sweep_interval = 0s});
    cluster.loop.run_for(5s);
    cluster.fabric.silence(cluster.node("leaf0000"), false);
    cluster.loop.run_for(10s);
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
}

TEST_F(BadDevices, ADuplicateHostGuidNamesBothPlaces) {
    cluster.fabric.set_guid(host, cluster.topology()[cluster.host(1).node].guid);
    expect_set_aside(host, "E1121 node00005 (leaf0002 port 2) has the GUID");
    EXPECT_EQ(cluster.stations.front().log.count("so has node00001 (leaf0000 port 2)"), 1U);
}

TEST_F(BadDevices, ADuplicateSwitchGuidNamesBothPlaces) {
    const NodeId leaf = cluster.node("leaf0002");
    cluster.fabric.set_guid(leaf, cluster.topology()[cluster.node("leaf0000")].guid);
    expect_set_aside(leaf, "E1121 leaf0002 (spine000");
    EXPECT_GE(cluster.stations.front().log.count("so has leaf0000 ("), 1U);
}

TEST_F(BadDevices, MovedCablesAreNoDuplicates) {
    const Station& station = cluster.start({.sweep_on_trap = false});
    ASSERT_TRUE(cluster.settle());
    const Lid lid = cluster.fabric.lid(cluster.host(5));
    for (const auto& [one, other] : {std::pair(cluster.host(5), cluster.host(7)),
                                     std::pair(cluster.port("leaf0001", 3), cluster.port("leaf0002", 4))}) {
        const PortRef one_far = cluster.fabric[one].cable;
        const PortRef other_far = cluster.fabric[other].cable;
        cluster.fabric.connect(one, other_far);
        cluster.fabric.connect(other, one_far);
    }
    cluster.loop.run_for(25s);
    EXPECT_EQ(cluster.faults(), "") << station.log.text();
    EXPECT_EQ(station.log.count("E1121"), 0U) << station.log.text();
    EXPECT_EQ(cluster.fabric.lid(cluster.host(5)), lid);
}

TEST_F(BadDevices, ADescriptionStaysTextInTheLog) {
    cluster.fabric.set_description(host, "evil\x1b[2J\nSUBNET UP");
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.cut(cluster.host(5));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(station.log.count("evil\\x1b[2J\\x0aSUBNET UP"), 1U) << station.log.text();
}

TEST(SilentHosts, DoNotSlowTheOthers) {
    Cluster cluster("fattree3 8");
    std::vector<NodeId> silent;
    for (std::size_t index = 1; index < 128; index += 2) silent.push_back(cluster.host(index).node);
    for (const NodeId node : silent) cluster.fabric.silence(node);
    cluster.start();
    // One after the other, their timeouts would take over a minute.
    EXPECT_TRUE(cluster.loop.run_until([&] { return cluster.fabric[cluster.host(126)].is_active(); }, 1500ms));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(silent), "");
}

}  // namespace
}  // namespace weft
