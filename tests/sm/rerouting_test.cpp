// What real managers do to working routes when capacity comes, and when they replace each other.
#include <gmock/gmock.h>

#include <map>

#include "routing/switch_graph.hpp"
#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

PortRef trunk_of(const Cluster& cluster, std::size_t index) {
    const SwitchGraph graph(cluster.topology());
    const Channel& channel = graph[ChannelId{index}];
    return cluster.topology().port_of({channel.from, channel.port});
}

// Returns the pairs of hosts that stopped delivering at some moment of the period.
std::size_t pairs_lost_within(Cluster& cluster, Duration period) {
    std::vector<std::pair<PortRef, PortRef>> pairs;
    const std::vector<Destination> hosts = SwitchGraph(cluster.topology()).hosts_in_order();
    for (const Destination& from : hosts)
        for (const Destination& to : hosts)
            pairs.emplace_back(cluster.topology()[from.id].at, cluster.topology()[to.id].at);
    const auto is_lost = [&](const auto& pair) {
        return cluster.fabric.lid(pair.second) == Lid{} || !cluster.delivers(pair.first, pair.second);
    };
    std::erase_if(pairs, is_lost);
    EXPECT_GT(pairs.size(), hosts.size() * hosts.size() / 2);

    std::size_t lost = 0;
    std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    cluster.loop.run_until(
        [&] {
            if (std::exchange(writes, cluster.fabric.statistics().lft_sets) != cluster.fabric.statistics().lft_sets)
                lost += std::erase_if(pairs, is_lost);
            return false;
        },
        period);
    return lost;
}

class NewCapacity : public testing::TestWithParam<const char*> {
protected:
    void expect_in_use(PortRef end, const Station& station) {
        ASSERT_TRUE(cluster.settle());
        EXPECT_EQ(cluster.faults(), "") << station.log.text();
        EXPECT_GT(std::ranges::count(cluster.fabric[end.node].lft, end.port), 0);
    }

    Cluster cluster{GetParam()};
    PortRef trunk = trunk_of(cluster, 21);
};

TEST_P(NewCapacity, ACableThatWasDownAtTheStartCostsNoPacket) {
    cluster.fabric.cut(trunk);
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.restore(trunk);
    EXPECT_EQ(pairs_lost_within(cluster, 20s), 0U);
    expect_in_use(trunk, station);
}

TEST_P(NewCapacity, ASwitchThatWasOffAtTheStartCostsNoPacket) {
    cluster.fabric.set_power(trunk.node, false);
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.set_power(trunk.node, true);
    EXPECT_EQ(pairs_lost_within(cluster, 20s), 0U);
    expect_in_use(trunk, station);
}

TEST_P(NewCapacity, ACableThatReturnsWhileNoManagerRunsCostsNoPacket) {
    Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    const std::vector<PortNum> first = cluster.fabric[trunk.node].lft;
    cluster.fabric.cut(trunk);
    ASSERT_TRUE(cluster.settle());
    Cluster::kill(station);
    cluster.fabric.restore(trunk);
    cluster.loop.run_for(1s);
    cluster.restart(station);
    EXPECT_EQ(pairs_lost_within(cluster, 20s), 0U);
    expect_in_use(trunk, station);
    EXPECT_EQ(cluster.fabric[trunk.node].lft, first);
}

INSTANTIATE_TEST_SUITE_P(Rerouting, NewCapacity,
                         testing::Values("torus 5x4 1", "dragonfly 3 1 1", "random 16 4 1", "fattree3 4"));

class RecordedLevels : public testing::TestWithParam<const char*> {
protected:
    using ByGuid = std::map<std::pair<Guid, Guid>, Sl>;

    static ByGuid levels_of(const Station& station) {
        const auto snapshot = station.status().snapshot;
        const Topology& topology = *snapshot->topology;
        ByGuid levels;
        for (const SwitchId a : topology.switches())
            for (const SwitchId b : topology.switches())
                if (a != b)
                    levels[{topology.node_of(a).guid, topology.node_of(b).guid}] =
                        snapshot->routes->vls->sl_between(a, b);
        return levels;
    }

    void SetUp() override {
        ASSERT_TRUE(cluster.settle());
        ASSERT_GT(master.status().snapshot->routes->vls->count, 1);
        first = levels_of(master);
        cluster.fabric.cut(trunk_of(cluster, 21));
        ASSERT_TRUE(cluster.settle());
    }

    void expect_first_levels(const Station& station) {
        ASSERT_TRUE(cluster.settle());
        ASSERT_TRUE(station.is_master());
        for (const auto& [pair, level] : levels_of(station)) ASSERT_EQ(level, first.at(pair)) << station.log.text();
        EXPECT_EQ(station.log.count("W4204") + station.log.count("W4208"), 0U) << station.log.text();
    }

    Cluster cluster{"torus 5x5 1"};
    Config config{.routing = {.engines = {GetParam()}, .no_fallback = true, .qos = true, .nue_max_vls = 0}};
    Station& master = cluster.start(config);
    ByGuid first;
};

TEST_P(RecordedLevels, OutlastARestartAfterARepairWhichWritesNoTable) {
    const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    cluster.restart(master);
    expect_first_levels(master);
    EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes);
}

TEST_P(RecordedLevels, OutlastARebootTheLossOfASwitchAndATakeoverFromAnotherHost) {
    cluster.fabric.reboot(cluster.node("sw03-03"));
    cluster.loop.run_for(15s);
    ASSERT_TRUE(cluster.settle());
    Cluster::kill(master);
    cluster.fabric.set_power(cluster.node("sw02-02"), false);
    expect_first_levels(cluster.start(config, cluster.host(19)));
}

INSTANTIATE_TEST_SUITE_P(Rerouting, RecordedLevels, testing::Values("lash", "dfsssp", "nue"));

TEST(Retraining, TooQuickToBeSeenDownIsLoggedWithTheEntriesThatItMoves) {
    Cluster cluster("fattree2 4 4 4", {.training_time = 0us});
    const Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    const PortRef near = trunk_of(cluster, 13), far = cluster.fabric[near].cable;
    cluster.fabric.connect(near, far, {Width::x1, Speed::sdr});
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(station.log.count("now runs at 1xSDR"), 1U) << station.log.text();
    EXPECT_THAT(station.log.text(), testing::ContainsRegex("Changed: .* [1-9][0-9]* entries moved"));
    EXPECT_EQ(cluster.faults(), "");
}

TEST(Reload, OfASettingThatNoEngineReadsMovesNoRouteAndSaysSo) {
    Cluster cluster("torus 4x4 1");
    Station& station = cluster.start();
    ASSERT_TRUE(cluster.settle());
    cluster.fabric.cut(trunk_of(cluster, 21));
    ASSERT_TRUE(cluster.settle());

    const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
    station.config.routing.port_shifting = true;
    station.manager().reconfigure(std::make_shared<const Config>(station.config));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes);
    EXPECT_EQ(station.log.count("W3001 port_shifting has no effect"), 1U) << station.log.text();
}

}  // namespace
}  // namespace weft
