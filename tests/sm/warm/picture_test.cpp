// What the journal's picture holds, and what a change to the fabric costs it.
#include "sm/warm/picture.hpp"

#include "sm/warm/pair.hpp"

namespace weft::test {
namespace {

std::vector<store::Record> drawn_afresh(const Snapshot& snapshot) {
    const sm::PictureEncoder encoder(snapshot);
    std::vector<store::Record> records;
    for (const SwitchId id : encoder.switches()) records.push_back(encoder.record_of(id));
    records.push_back(encoder.summary());
    return records;
}

// How many records are written or erased.
std::uint64_t cost_of(Pair& pair, const std::function<void()>& event) {
    const std::array since{std::pair(store::Topic::fabric, pair.master.storage->journal().last())};
    event();
    pair.cluster.loop.run_for(15s);
    EXPECT_EQ(picture_of(pair.master), drawn_afresh(*pair.master.status().snapshot));
    const auto updates = pair.master.storage->journal().updates_after(since);
    return updates.empty() ? 0 : updates.front().edits.size();
}

TEST(Picture, AChangeRewritesOnlyTheSwitchesThatItTouches) {
    Pair pair("fattree3 8");
    sim::Fabric& fabric = pair.cluster.fabric;
    const PortRef host = pair.cluster.host(40), uplink{fabric[host].cable.node, PortNum{8}};
    EXPECT_EQ(cost_of(pair, [&] { order(pair.cluster, pair.master, &Manager::order_sweep); }), 0U);
    EXPECT_EQ(cost_of(pair, [&] { pair.cluster.restart(pair.master); }), 0U);
    EXPECT_EQ(cost_of(pair, [&] { fabric.cut(host); }), 1U);
    EXPECT_EQ(cost_of(pair, [&] { fabric.restore(host); }), 1U);
    const std::uint64_t writes = fabric.statistics().lft_sets;
    const std::uint64_t records = cost_of(pair, [&] { fabric.cut(uplink); });
    EXPECT_LE(records, fabric.statistics().lft_sets - writes + 2);
    EXPECT_GT(cost_of(pair, [&] { fabric.set_power(uplink.node, false); }), 0U);
}

TEST(Picture, FollowsSwitchesThatComeAndGoUnderSeveralVls) {
    Pair pair("torus 4x4 1", configured("-Q -R lash"));
    const NodeId node = pair.cluster.fabric[pair.cluster.host(9)].cable.node;
    for (const bool is_on : {false, true})
        EXPECT_GT(cost_of(pair, [&] { pair.cluster.fabric.set_power(node, is_on); }), 0U);
}

TEST(Picture, ATakeoverChangesOneRecord) {
    Pair pair;
    const Station& standby = pair.add_standby(15);
    const std::uint64_t before = standby.storage->journal().last();
    const std::array since{std::pair(store::Topic::fabric, before)};
    Cluster::kill(pair.master);
    pair.rest();
    EXPECT_EQ(standby.storage->journal().updates_after(since).at(0).edits.size(), 1U);
}

TEST(Picture, IsCurrentAtACleanStop) {
    Pair pair;
    const auto before = pair.master.status().snapshot;
    pair.cluster.fabric.cut(pair.cluster.host(5));
    ASSERT_TRUE(pair.cluster.loop.run_until([&] { return pair.master.status().snapshot != before; }, 1s));
    const auto last = pair.master.status().snapshot;
    pair.master.manager().stop();
    ASSERT_TRUE(pair.cluster.loop.run_until([&] { return pair.master.finished.has_value(); }, 10ms));
    EXPECT_EQ(picture_of(pair.master), drawn_afresh(*last));
}

TEST(Picture, HoldsNoMKeyEvenIfEveryPortShowsIt) {
    const Pair pair;
    Snapshot snapshot = *pair.master.status().snapshot;
    const std::vector<store::Record> without = drawn_afresh(snapshot);
    for (Shared<NodeRecord>& record : snapshot.records)
        for (PortRecord& port : record.edit().ports) port.info.m_key = 0x5EC2E7;
    EXPECT_EQ(drawn_afresh(snapshot), without);
}

}  // namespace
}  // namespace weft::test
