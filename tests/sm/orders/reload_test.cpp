#include "sm/orders/site.hpp"
#include "store/folder_storage.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Reload = Site;

TEST_F(Reload, NamesEachPortThatKeepsARevokedKeyUntilItHasLostIt) {
    Station& station = bring_up(with_tenant(5));
    cluster.fabric.silence(cluster.host(5).node);
    cluster.fabric.silence(cluster.node("leaf0002"));
    const auto names_both = AllOf(StartsWith("E8111"), HasSubstr("E8112 node00005 (leaf0002 port 2) has not"),
                                  HasSubstr("E8112 leaf0002 port 2 has not"));
    EXPECT_THAT(reload(cluster, station, with_tenant({})), names_both);
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), names_both) << "also when no file has changed";
    EXPECT_THAT(troubles_of(station), HasSubstr("W1177"));
    EXPECT_TRUE(is_tenant(5));

    cluster.loop.run_for(5min);
    cluster.fabric.silence(cluster.host(5).node, false);
    cluster.fabric.silence(cluster.node("leaf0002"), false);
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), StartsWith("done"));
    EXPECT_FALSE(is_tenant(5));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(Reload, IsDoneThoughASilentHostNeedsNoChange) {
    Station& station = bring_up(with_tenant(5));
    cluster.fabric.silence(cluster.host(6).node);
    EXPECT_THAT(reload(cluster, station, with_tenant(3)), StartsWith("done"));
    EXPECT_TRUE(is_tenant(3));
}

TEST_F(Reload, TouchesOnlyTheNodesThatItChanges) {
    Station& station = bring_up(with_tenant(5));
    const auto touched_by = [&](const Config& config) {
        const std::size_t before = station.log.text().size() - 1;
        EXPECT_THAT(reload(cluster, station, config), StartsWith("done"));
        return station.log.text().substr(before);
    };
    EXPECT_THAT(touched_by(with_tenant(5, "-s 20")), HasSubstr("touches 0 nodes"));
    EXPECT_THAT(touched_by(with_tenant({}, "-s 20")), HasSubstr("touches 2 nodes")) << "the host and its leaf";
    EXPECT_FALSE(is_tenant(5));
    Config slower = with_tenant({}, "-s 20");
    slower.leaf_vl_stall_count = 3;
    EXPECT_THAT(touched_by(slower), HasSubstr("touches 4 nodes")) << "the leaves";
    const PortRef to_host{cluster.node("leaf0002"), PortNum{1}};
    EXPECT_EQ(cluster.fabric[to_host].info.vl_stall_count, 3);
}

TEST_F(Reload, NamesASilentSwitchThatLacksOnlyItsOwnSettings) {
    Station& station = bring_up();
    const NodeId leaf = cluster.node("leaf0002");
    cluster.fabric.silence(leaf);
    cluster.loop.run_for(30s);
    Config config;
    config.switch_lifetime = 17;
    config.use_mft_top = false;
    EXPECT_THAT(reload(cluster, station, config),
                AllOf(StartsWith("E8111"),
                      HasSubstr("leaf0002 has not acknowledged its switch settings and multicast settings")));
    cluster.fabric.silence(leaf, false);
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), StartsWith("done"));
    EXPECT_EQ(cluster.fabric[leaf].switch_info.lifetime, 17);
}

TEST_F(Reload, ThatIsTakenBackDuringDiscoveryLeavesNothingBehind) {
    cluster.fabric.cut(cluster.host(0));
    Station& station = cluster.start();
    Config narrow;
    narrow.max_operational_vls = 1;
    cluster.loop.run_for(1s);
    station.manager().reconfigure(std::make_shared<const Config>(narrow));
    cluster.loop.run_for(1s);
    cluster.fabric.restore(cluster.host(0));
    bool is_taken_back = false;
    cluster.fabric.rewrite_replies(cluster.host(7).node, [&](const wire::Smp&, auto&) {
        if (!std::exchange(is_taken_back, true)) station.manager().reconfigure(std::make_shared<const Config>());
    });
    cluster.loop.run_for(5s);
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_GT(cluster.fabric[cluster.host(3)].info.operational_vls, 1);
}

TEST_F(Reload, NamesAHostThatWasSilentFromTheStart) {
    Station& station = bring_up(with_tenant(5));
    cluster.fabric.silence(cluster.host(5).node);
    cluster.restart(station);
    cluster.loop.run_for(10s);
    EXPECT_THAT(reload(cluster, station, with_tenant({})), AllOf(StartsWith("E8111"), HasSubstr("leaf0002 port 2")));
}

TEST_F(Reload, CarriesTheWarningsOfItsPass) {
    Station& station = bring_up();
    const Files files{{partitions_path, "Default=0x7fff : ALL=full;\ntenant=0x10 : 0x1234;\n"}};
    EXPECT_THAT(reload(cluster, station, configured("", files)), AllOf(StartsWith("done"), HasSubstr("1234")));
}

TEST_F(Reload, WithTheOwnLinkDownIsNotDoneAndOnlyTheNewestPolicyIsEverWritten) {
    Station& station = bring_up(with_tenant(5));
    cluster.fabric.cut(station.at);
    cluster.fabric.reboot(cluster.host(5).node);
    cluster.loop.run_for(3s);
    EXPECT_THAT(reload(cluster, station, with_tenant({})), AllOf(StartsWith("E8116"), HasSubstr("is down")));
    cluster.fabric.restore(station.at);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 5s));
    EXPECT_TRUE(is_tenant(1));
    EXPECT_TRUE(cluster.fabric[cluster.host(5)].is_active());
}

TEST_F(Reload, WithAnEngineThatDeclinesIsRefusedAndRepairsGoOn) {
    Station& station = bring_up();
    const Config dor{.routing = {.engines = {"torus-2QoS"}, .no_fallback = true}};
    EXPECT_THAT(reload(cluster, station, dor), StartsWith("E8109"));
    EXPECT_THAT(order(cluster, station, &Manager::catch_up), StartsWith("E8109"));
    EXPECT_THAT(troubles_of(station), HasSubstr("E4203"));
    cluster.fabric.cut(cluster.port("leaf0001", 3));
    cluster.loop.run_for(100ms);
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_THAT(reload(cluster, station, {}), StartsWith("done"));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(Reload, IsAnsweredOnlyOnceItsKeysAndPartitionsAreOnDisk) {
    const ScratchFolder folder;
    Station& station = bring_up();
    ASSERT_TRUE(restart_on_folder(station, folder.path()));
    Config config = with_tenant(5);
    config.m_key = 0x77;
    EXPECT_THAT(reload(cluster, station, config), StartsWith("done"));
    EXPECT_EQ(cluster.fabric[cluster.host(5)].info.m_key, 0x77U);
    EXPECT_THAT(contents_of(folder.path() / "guid2mkey"), HasSubstr("0x0000000000000077"));
    EXPECT_THAT(contents_of(folder.path() / "partitions.applied"), HasSubstr("tenant"));
    cluster.stations.clear();
}

TEST_F(Reload, OnAStandbyIsNotDoneUnlessItIsStored) {
    struct FullDisk : Storage {
        [[nodiscard]] Durability durability(StoredItem /*item*/) const override { return Durability::failed; }
        [[nodiscard]] std::optional<Diagnostic> trouble() const override {
            return Diagnostic{"E9999", "It is full.", "Mend it."};
        }
    };
    bring_up({.priority = 5});
    Station& standby = bring_up({}, 4);
    EXPECT_THAT(reload(cluster, standby, with_tenant(5)), StartsWith("done"));
    Cluster::kill(standby);
    standby.storage = std::make_unique<FullDisk>();
    cluster.restart(standby);
    cluster.loop.run_for(3s);
    EXPECT_THAT(reload(cluster, standby, with_tenant(3)), AllOf(StartsWith("E8111"), HasSubstr("It is full")));
}

TEST_F(Reload, SaysThatNoRouteMoved) {
    Station& station = bring_up();
    cluster.fabric.cut(cluster.port("leaf0001", 3));
    ASSERT_TRUE(cluster.settle());
    EXPECT_THAT(station.log.text(), testing::ContainsRegex("is down. Routing repaired, [1-9][0-9]* entries moved"));
    EXPECT_THAT(reload(cluster, station, with_tenant(5)), Not(StartsWith("E")));
    EXPECT_EQ(station.log.count("the configuration is new. Routing unchanged, 0 entries moved"), 1U);
}

}  // namespace
}  // namespace weft::test
