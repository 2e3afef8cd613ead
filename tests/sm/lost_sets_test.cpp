// Repairs in which Sets are lost, or are overtaken on their way.
#include <gmock/gmock.h>

#include <map>

#include "support/cluster.hpp"

namespace weft {
namespace {

class LostSets : public testing::Test {
protected:
    void SetUp() override { ASSERT_TRUE(cluster.settle()); }
    void TearDown() override { EXPECT_EQ(cluster.faults(), "") << station.log.text(); }

    static bool is_set_of(wire::AttributeId attribute, const wire::Smp& request) {
        return request.header.method == wire::Method::set && request.header.attribute == attribute;
    }
    void lose_one_answer_to_a_set_of(wire::AttributeId attribute) {
        cluster.fabric.rewrite_replies(uplink.node,
                                       [this, attribute](const wire::Smp& request, std::vector<std::uint8_t>& reply) {
                                           if (is_set_of(attribute, request) && !std::exchange(has_lost_one, true))
                                               reply.clear();
                                       });
    }
    bool is_repaired_within(Duration limit) {
        const std::uint64_t passes = station.status().passes;
        return cluster.loop.run_until([&] { return station.status().passes > passes; }, limit);
    }
    // It ends about 200 ms later.
    void leave_a_stray_set() {
        lose_one_answer_to_a_set_of(wire::LftBlock::id);
        cluster.fabric.cut(uplink);
        ASSERT_TRUE(is_repaired_within(40ms));
        ASSERT_TRUE(has_lost_one);
    }

    test::Cluster cluster{"fattree2 4 4 4"};
    test::Station& station = cluster.start({.sweep_interval = 0s});
    PortRef uplink{cluster.topology()[cluster.host(15)].peer.node, PortNum{6}};
    bool has_lost_one = false;
};

TEST_F(LostSets, ALostLftSetCostsNoTimeout) {
    sim::Device& leaf = cluster.fabric.edit(uplink.node);
    for (sim::DevicePort& port : leaf.ports) {
        port.loss = 1;
        port.lossy_attribute = wire::LftBlock::id;
    }
    cluster.fabric.cut(uplink);
    ASSERT_FALSE(is_repaired_within(15ms));
    for (sim::DevicePort& port : leaf.ports) port.loss = 0;
    EXPECT_TRUE(is_repaired_within(25ms));
}

TEST_F(LostSets, NorDoesItsLostAnswer) {
    lose_one_answer_to_a_set_of(wire::LftBlock::id);
    cluster.fabric.cut(uplink);
    EXPECT_TRUE(is_repaired_within(40ms));
    EXPECT_TRUE(has_lost_one);
}

TEST_F(LostSets, AChangeThatAStrayClearMayHaveHiddenIsFound) {
    lose_one_answer_to_a_set_of(wire::SwitchInfo::id);
    cluster.fabric.cut(uplink);
    ASSERT_TRUE(is_repaired_within(40ms));
    ASSERT_TRUE(has_lost_one);

    // A host leaves, its trap is lost, and the flag is cleared as the stray Set would clear it.
    const PortRef host = cluster.host(15);
    cluster.fabric.set_noise({.loss = 1});
    cluster.fabric.cut(host);
    cluster.loop.run_for(10ms);
    cluster.fabric.set_noise({});
    cluster.fabric.edit(uplink.node).switch_info.port_state_changed = false;
    cluster.loop.run_for(300ms);
    EXPECT_EQ(station.log.count(" left"), 1U) << station.log.text();
    cluster.fabric.restore(host);
    cluster.loop.run_for(1s);
    EXPECT_TRUE(cluster.settle());
}

TEST_F(LostSets, AMasterServesUntilItsStraysHaveEndedAndThenHandsOverAtOnce) {
    const test::Station& standby = cluster.start({}, cluster.host(7));
    cluster.loop.run_for(2s);
    station.manager().set_priority(1, [](const OrderOutcome&) {});
    cluster.loop.run_for(2s);
    ASSERT_TRUE(station.is_master());
    leave_a_stray_set();
    station.manager().order_handover({}, [](const OrderOutcome&) {});
    cluster.loop.run_for(150ms);
    EXPECT_TRUE(station.is_master());
    ASSERT_TRUE(cluster.loop.run_until([&] { return !station.is_master(); }, 100ms));
    EXPECT_TRUE(cluster.loop.run_until([&] { return standby.is_master(); }, 1ms));
    EXPECT_TRUE(cluster.settle());
}

TEST_F(LostSets, AManagerThatStopsLeavesNoStrayToItsNextRun) {
    leave_a_stray_set();
    station.manager().stop();
    cluster.loop.run_for(150ms);
    EXPECT_TRUE(station.is_master());
    cluster.loop.run_for(100ms);
    EXPECT_EQ(station.finished, true);
    cluster.restart(station);
    EXPECT_TRUE(cluster.settle());
}

TEST_F(LostSets, NorDoesASingleSweep) {
    test::Cluster::kill(station);
    cluster.fabric.cut(uplink);
    lose_one_answer_to_a_set_of(wire::LftBlock::id);
    station.config.once = true;
    cluster.restart(station);
    ASSERT_TRUE(cluster.loop.run_until([&] { return has_lost_one; }, 10s));
    cluster.loop.run_for(190ms);
    EXPECT_EQ(station.finished, std::nullopt);
    cluster.loop.run_for(100ms);
    EXPECT_EQ(station.finished, true);
    station.config.once = false;
    cluster.restart(station);
    EXPECT_TRUE(cluster.settle());
}

TEST_F(LostSets, ALateSetNeverUndoesANewerOne) {
    std::map<std::pair<NodeId, std::uint32_t>, wire::Smp> newest;
    unsigned overtaken = 0, undone = 0;
    for (const SwitchId id : cluster.topology().switches()) {
        const NodeId node = cluster.topology()[id].node;
        cluster.fabric.rewrite_replies(node, [&, node](const wire::Smp& request, std::vector<std::uint8_t>&) {
            if (!is_set_of(wire::LftBlock::id, request)) return;
            wire::Smp& held = newest[{node, request.header.modifier}];
            if (request.header.transaction > held.header.transaction) return void(held = request);
            ++overtaken;
            undone += request.payload != held.payload ? 1 : 0;
        });
    }
    // Two repairs follow each other closely, and write the same blocks.
    const PortRef second{uplink.node, PortNum{7}};
    for (unsigned round = 0; round < 20; ++round) {
        cluster.fabric.set_noise({.late_sets = 0.2});
        cluster.fabric.cut(uplink);
        ASSERT_TRUE(is_repaired_within(5s));
        cluster.fabric.cut(second);
        cluster.loop.run_for(2s);
        cluster.fabric.set_noise({});
        cluster.fabric.restore(uplink);
        cluster.fabric.restore(second);
        cluster.loop.run_for(10min);
        ASSERT_TRUE(cluster.settle());
    }
    EXPECT_GT(overtaken, 5U);
    EXPECT_EQ(undone, 0U);
    for (const SwitchId id : cluster.topology().switches())
        cluster.fabric.rewrite_replies(cluster.topology()[id].node, {});
}

}  // namespace
}  // namespace weft
