#include "routing/engines/torus/layout.hpp"
#include "sim/traffic.hpp"
#include "sm/orders/site.hpp"
#include "store/folder_storage.hpp"
#include "support/fabrics.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Draining : public Site {
protected:
    void swap_switch(std::string_view name, Guid guid) {
        cluster.fabric.set_power(cluster.node(name), false);
        cluster.loop.run_for(2s);
        cluster.fabric.set_guid(cluster.node(name), guid);
        cluster.fabric.set_power(cluster.node(name), true);
    }
    [[nodiscard]] bool uses_first_spine() const {
        return std::ranges::any_of(std::array{"leaf0000", "leaf0001", "leaf0002", "leaf0003"},
                                   [this](const char* leaf) { return routes_through(leaf, 3) > 0; });
    }
    [[nodiscard]] std::string first_spine() const {
        return cluster.topology().name(cluster.topology()[cluster.port("leaf0000", 3)].peer.node);
    }
};

TEST_F(Draining, IsOnDiskWhenItIsAnswered) {
    const ScratchFolder folder;
    Station& station = bring_up();
    ASSERT_TRUE(restart_on_folder(station, folder.path()));
    const Drain drain = drain_of("leaf0001", 3);
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, drain), StartsWith("done"));
    EXPECT_THAT(FolderCopy(folder.path(), station.log.log()).drains(), ElementsAre(drain));
    ASSERT_THAT(order(cluster, station, &Manager::order_undrain, drain), StartsWith("done"));
    EXPECT_THAT(FolderCopy(folder.path(), station.log.log()).drains(), IsEmpty());
    cluster.stations.clear();
}

TEST_F(Draining, ThatCannotBeStoredIsInForceButNotDone) {
    struct FullDisk : Storage {
        [[nodiscard]] Durability durability(StoredItem) const override { return Durability::failed; }
        [[nodiscard]] std::optional<Diagnostic> trouble() const override { return Diagnostic{"E9999", "It is full."}; }
    };
    Station& station = bring_up();
    Cluster::kill(station);
    station.storage = std::make_unique<FullDisk>();
    cluster.restart(station);
    ASSERT_TRUE(cluster.settle());
    EXPECT_THAT(order(cluster, station, &Manager::order_drain, drain_of("leaf0001", 3)),
                AllOf(StartsWith("E8111"), HasSubstr("It is full.")));
    EXPECT_EQ(routes_through("leaf0001", 3), 0U);
    EXPECT_THAT(troubles_of(station), HasSubstr("It is full."));
}

TEST_F(Draining, IsNotDoneWhileASilentSwitchStillUsesTheCable) {
    Station& station = bring_up();
    cluster.fabric.silence(cluster.node("leaf0001"));
    EXPECT_THAT(order(cluster, station, &Manager::order_drain, drain_of("leaf0001", 3)),
                AllOf(StartsWith("E8111"), HasSubstr("E8114 leaf0001 port 3")));
    cluster.fabric.silence(cluster.node("leaf0001"), false);
    EXPECT_THAT(order(cluster, station, &Manager::order_drain, drain_of("leaf0001", 3)), StartsWith("done"));
    EXPECT_EQ(routes_through("leaf0001", 3), 0U);
}

TEST_F(Draining, IsNotDoneWhileASwitchThatWasSilentFromTheStartMayUseIt) {
    Station& station = bring_up();
    cluster.fabric.silence(cluster.node("leaf0001"));
    cluster.restart(station);
    cluster.loop.run_for(15s);
    EXPECT_THAT(order(cluster, station, &Manager::order_drain, drain_of("spine0000")),
                AllOf(StartsWith("E8111"), HasSubstr("E8114 spine0000 port 2")));
}

TEST_F(Draining, OfASwitchHoldsForTheOneThatTakesItsPlaceAlsoAcrossARestart) {
    Station& station = bring_up();
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, drain_of(first_spine())), StartsWith("done"));
    swap_switch(first_spine(), Guid{0x7700});
    EXPECT_FALSE(cluster.loop.run_until([&] { return uses_first_spine(); }, 15s));
    EXPECT_THAT(station.status().drains, ElementsAre(Drain{Guid{0x7700}}));

    Cluster::kill(station);
    swap_switch(first_spine(), Guid{0x8800});
    cluster.restart(station);
    EXPECT_FALSE(cluster.loop.run_until([&] { return uses_first_spine(); }, 15s));
    EXPECT_THAT(order(cluster, station, &Manager::order_undrain, Drain{Guid{0x8800}}), StartsWith("done"));
    EXPECT_TRUE(uses_first_spine());
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(Draining, OfACableHoldsWhenTheSwitchThatNamedItIsSwapped) {
    Station& station = bring_up();
    const unsigned port = cluster.topology()[cluster.port("leaf0001", 3)].peer.port.value();
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, drain_of(first_spine(), port)), StartsWith("done"));
    swap_switch(first_spine(), Guid{0x7700});
    EXPECT_FALSE(cluster.loop.run_until([&] { return routes_through("leaf0001", 3) > 0; }, 15s));
    EXPECT_GT(routes_through("leaf0002", 3), 0U);
    EXPECT_THAT(order(cluster, station, &Manager::order_undrain, drain_of("leaf0001", 3)), StartsWith("done"));
    EXPECT_GT(routes_through("leaf0001", 3), 0U);
}

TEST_F(Draining, IsBadNewsOnceRoutesHaveHadToReturn) {
    Station& station = bring_up();
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, drain_of("leaf0001", 3)), StartsWith("done"));
    cluster.fabric.cut(cluster.port("leaf0001", 4));
    ASSERT_TRUE(cluster.settle());
    EXPECT_THAT(troubles_of(station), HasSubstr("W1175 Routes cannot keep off leaf0001 port 3"));
    cluster.fabric.restore(cluster.port("leaf0001", 4));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(troubles_of(station), "");
}

// The engine can route round one gap in a ring, and not round two.
class DrainingATorus : public testing::Test {
protected:
    [[nodiscard]] Config config() const {
        const auto guid = [this](const char* name) { return cluster.topology()[cluster.node(name)].guid; };
        const std::string layout = fmt::format("torus 5 5 1\nxp_link {0} {1}\nyp_link {0} {2}\n", guid("sw00-00"),
                                               guid("sw01-00"), guid("sw00-01"));
        return {.routing = {.engines = {"torus-2QoS"},
                            .no_fallback = true,
                            .qos = true,
                            .torus = std::make_shared<TorusLayout>(value_of(read_torus_layout(layout, "torus.conf")))},
                .performance = {.enabled = true, .interval = 5s, .most_drained = 4}};
    }
    [[nodiscard]] PortRef cable(std::string_view from, std::string_view to) const {
        for (const PortNum port : cluster.topology()[cluster.node(from)].external_ports())
            if (cluster.topology()[PortRef{cluster.node(from), port}].peer.node == cluster.node(to))
                return {cluster.node(from), port};
        throw std::invalid_argument("no such cable");
    }
    [[nodiscard]] Drain drain_of(PortRef end) const { return {cluster.topology()[end.node].guid, end.port}; }
    void cut(std::string_view from, std::string_view to) {
        cluster.fabric.cut(cable(from, to));
        cluster.loop.run_for(10s);
    }
    void expect_all_reachable() {
        for (std::size_t from = 0; from < 25; ++from)
            for (std::size_t to = 0; to < 25; ++to)
                ASSERT_TRUE(from == to || cluster.delivers(cluster.host(from), cluster.host(to))) << station.log.text();
    }
    void SetUp() override { cluster.loop.run_for(5s); }

    Cluster cluster{"torus 5x5 1", {}};
    Station& station = cluster.start(config());
};

TEST_F(DrainingATorus, ForErrorsIsRefusedAsItIsByHandAndRepairsGoOn) {
    cut("sw01-02", "sw02-02");
    const PortRef second = cable("sw03-02", "sw04-02");
    EXPECT_THAT(order(cluster, station, &Manager::order_drain, drain_of(second)), StartsWith("E8109"));
    sim::Traffic traffic(cluster.loop, cluster.fabric, 1s);
    traffic.set_error_rate(second, wire::Counter::symbol_errors, 400);
    cluster.loop.run_for(30s);
    EXPECT_THAT(station.status().drains, IsEmpty());
    EXPECT_EQ(station.log.count("W7009"), 0U) << station.log.text();
    EXPECT_GE(station.log.count("W7008"), 1U) << station.log.text();
    cut("sw01-04", "sw02-04");
    expect_all_reachable();
}

TEST_F(DrainingATorus, GivesWayToARepairThatNeedsItsCable) {
    const Drain older = drain_of(cable("sw03-02", "sw04-02")), newer = drain_of(cable("sw01-04", "sw02-04"));
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, older), StartsWith("done"));
    ASSERT_THAT(order(cluster, station, &Manager::order_drain, newer), StartsWith("done"));
    cut("sw01-02", "sw02-02");
    expect_all_reachable();
    EXPECT_THAT(troubles_of(station),
                AllOf(HasSubstr("W1175 Routes cannot keep off sw03-02"), testing::Not(HasSubstr("sw01-04"))));
    cluster.fabric.restore(cable("sw01-02", "sw02-02"));
    cluster.loop.run_for(15s);
    EXPECT_EQ(troubles_of(station), "");
}

}  // namespace
}  // namespace weft::test
