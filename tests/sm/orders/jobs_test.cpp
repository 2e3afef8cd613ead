#include <gmock/gmock.h>

#include "store/folder_storage.hpp"
#include "store/job_routes.hpp"
#include "support/orders.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class JobOrders : public testing::Test {
protected:
    using Tables = std::vector<std::vector<PortNum>>;

    Station& bring_up(Config config = {}, std::size_t host = 0) {
        Station& station = cluster.start(std::move(config), cluster.host(host));
        cluster.loop.run_for(3s);
        EXPECT_TRUE(cluster.settle());
        return station;
    }
    std::string start(const Station& station, const std::string& id, const std::vector<std::size_t>& hosts) {
        Job job;
        for (const std::size_t host : hosts) job.hosts.push_back(fmt::format("node{:05}", host));
        return order(cluster, station, &Manager::order_job, JobOrder{id, job});
    }
    std::string end(const Station& station, const std::string& id) {
        return order(cluster, station, &Manager::order_job, JobOrder{id});
    }
    // What the switches hold for the hosts.
    [[nodiscard]] Tables tables() const {
        Tables all;
        for (const SwitchId id : cluster.topology().switches()) {
            std::vector<PortNum>& row = all.emplace_back();
            for (std::size_t host = 0; host < 16; ++host)
                row.push_back(
                    cluster.fabric[cluster.topology()[id].node].route(cluster.fabric.lid(cluster.host(host))));
        }
        return all;
    }
    // By the switches' own tables.
    [[nodiscard]] int most_ring_flows_on_a_link() const {
        std::map<PortRef, int> flows;
        int most = 0;
        for (std::size_t rank = 0; rank < ring.size(); ++rank) {
            const Lid to = cluster.fabric.lid(cluster.host(ring[(rank + 1) % ring.size()]));
            for (NodeId at = leaf_of(ring[rank]); at && cluster.fabric[at].is_switch();) {
                const PortRef out{at, cluster.fabric[at].route(to)};
                most = std::max(most, ++flows[out]);
                at = cluster.fabric[out].cable.node;
            }
        }
        return most;
    }
    [[nodiscard]] NodeId leaf_of(std::size_t host) const { return cluster.fabric[cluster.host(host)].cable.node; }
    [[nodiscard]] static std::uint64_t smps(const Station& station) { return station.status().smps.sent; }

    // Each leaf has four hosts, and four spines on ports 5 to 8.
    Cluster cluster{"fattree2 4 4 4"};
    // Three flows from the first leaf go to first hosts of leaves, which the static routes reach over one spine.
    std::vector<std::size_t> ring{1, 4, 2, 8, 3, 12};
};

TEST_F(JobOrders, AreDoneOnceTheSwitchesHoldTheirRoutes) {
    const Station& station = bring_up();
    const Tables first = tables();
    ASSERT_GT(most_ring_flows_on_a_link(), 1);
    EXPECT_EQ(start(station, "7", ring), "done\n\n");
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);
    EXPECT_EQ(cluster.faults(), "");

    const std::uint64_t before = smps(station);
    EXPECT_EQ(start(station, "7", ring), "done\n\n");
    EXPECT_EQ(smps(station), before);

    for (int time = 0; time < 2; ++time) EXPECT_EQ(end(station, "7"), "done\n\n");
    EXPECT_EQ(tables(), first);
    EXPECT_TRUE(station.storage->journal().read(store::Topic::job_routes).empty());
    EXPECT_EQ(station.log.count("Job 7"), 2U);
    EXPECT_EQ(station.log.count("Changed:"), 0U);
}

TEST_F(JobOrders, NameUnknownAndAbsentHostsAndRouteTheRest) {
    const Station& station = bring_up();
    const PortRef host = cluster.host(12), place = cluster.fabric[host].cable;
    cluster.fabric.cut(host);
    ASSERT_TRUE(cluster.settle());
    std::vector<std::size_t> named = ring;
    named.push_back(99);
    const std::string answer = start(station, "7", named);
    EXPECT_THAT(answer, StartsWith("done"));
    EXPECT_THAT(answer, testing::ContainsRegex("W8552.*node00099"));
    EXPECT_THAT(answer, testing::ContainsRegex("W8553.*node00012"));
    cluster.fabric.connect(host, place);
    cluster.loop.run_for(3s);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);
}

TEST_F(JobOrders, HaveTheirFlowsPlacedAgainAfterARepairAndAReroute) {
    const Station& station = bring_up();
    ASSERT_THAT(start(station, "7", ring), StartsWith("done"));
    const NodeId leaf = leaf_of(1);
    cluster.fabric.cut({leaf, cluster.fabric[leaf].route(cluster.fabric.lid(cluster.host(4)))});
    cluster.loop.run_for(1s);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);

    ASSERT_THAT(order(cluster, station, &Manager::order_reroute), StartsWith("done"));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);
}

TEST_F(JobOrders, OutlastAKillWithNoRouteMoved) {
    const ScratchFolder folder;
    Station& station = cluster.add_station({}, cluster.host(0));
    const auto restart = [&] {
        Cluster::kill(station);
        station.storage.reset();
        station.storage = std::make_unique<FolderStorage>(folder.path(), cluster.loop, station.log.log());
        cluster.restart(station);
        cluster.loop.run_for(3s);
        return cluster.settle();
    };
    ASSERT_TRUE(restart());
    const Tables first = tables();
    ASSERT_THAT(start(station, "7", ring), StartsWith("done"));
    const Tables refined = tables();
    ASSERT_TRUE(restart());
    EXPECT_EQ(tables(), refined);
    EXPECT_THAT(station.log.text(), Not(HasSubstr("does not show its routes")));
    EXPECT_THAT(end(station, "7"), StartsWith("done"));
    EXPECT_EQ(tables(), first);
    cluster.stations.clear();
}

TEST_F(JobOrders, AreTakenBackByTheStandbyThatTakesOver) {
    Station& master = cluster.add_station({.priority = 5}, cluster.host(0));
    Station& standby = cluster.add_station({}, cluster.host(15));
    cluster.make_peers();
    for (Station* station : {&master, &standby}) {
        cluster.restart(*station);
        cluster.loop.run_for(3s);
    }
    const Tables first = tables();
    ASSERT_THAT(start(master, "7", ring), StartsWith("done"));
    const Tables refined = tables();
    Cluster::kill(master);
    ASSERT_TRUE(cluster.loop.run_until([&] { return standby.status().subnet_is_up; }, 30s));
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(tables(), refined);
    EXPECT_THAT(end(standby, "7"), StartsWith("done"));
    EXPECT_EQ(tables(), first);
}

TEST_F(JobOrders, AreNotDoneWhileASwitchLacksTheirRoutes) {
    const Station& station = bring_up();
    ring = {5, 0, 6, 8, 7, 12};
    cluster.fabric.silence(leaf_of(5));
    EXPECT_THAT(start(station, "7", ring), testing::AllOf(Not(StartsWith("done")), HasSubstr("E8113")));
    cluster.fabric.silence(leaf_of(5), false);
    cluster.loop.run_for(2min);
    ASSERT_TRUE(cluster.settle());
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(JobOrders, StayOnRecordWhileASwitchHoldsTheirRoutes) {
    const Station& station = bring_up();
    const Tables first = tables();
    ring = {5, 0, 6, 8, 7, 12};
    ASSERT_THAT(start(station, "7", ring), StartsWith("done"));
    const auto records = [&] { return station.storage->journal().read(store::Topic::job_routes).size(); };
    const std::size_t while_it_runs = records();
    cluster.fabric.silence(leaf_of(5));
    EXPECT_THAT(end(station, "7"), Not(StartsWith("done")));
    EXPECT_EQ(records(), while_it_runs);
    cluster.fabric.silence(leaf_of(5), false);
    cluster.loop.run_for(2min);
    EXPECT_EQ(tables(), first);
    EXPECT_EQ(records(), 0U);
}

TEST_F(JobOrders, LeaveNoRecordThatAPeerHadSentLate) {
    const Station& station = bring_up();
    const MovedEntries late{{Lid{20}, {{Lid{1}, PortNum{5}, PortNum{6}}}}};
    station.storage->journal().apply(store::Topic::job_routes, store::edits_between({}, late).before);
    ASSERT_THAT(start(station, "7", ring), StartsWith("done"));
    ASSERT_THAT(end(station, "7"), StartsWith("done"));
    EXPECT_TRUE(station.storage->journal().read(store::Topic::job_routes).empty());
}

TEST_F(JobOrders, TakeInAHostThatGetsItsNameLate) {
    cluster.fabric.set_description(cluster.host(8).node, "MT4129 ConnectX7 Mellanox Technologies");
    const Station& station = bring_up();
    EXPECT_THAT(start(station, "7", ring), HasSubstr("W8552"));
    cluster.fabric.set_description(cluster.host(8).node, "node00008 mlx5_0");
    cluster.loop.run_for(3s);
    EXPECT_THAT(station.status().plan->jobs->ports.front().unknown, testing::IsEmpty());
    EXPECT_EQ(most_ring_flows_on_a_link(), 1);
}

TEST_F(JobOrders, KeepTheirOrderWhileTheManagerStarts) {
    Station& station = cluster.add_station({}, cluster.host(0));
    cluster.restart(station);
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.is_master(); }, 5s));
    for (int id = 0; id < 40; ++id) {
        station.manager().order_job(
            {std::to_string(id / 2), id % 2 == 0 ? std::optional(Job{{"node00001"}}) : std::nullopt},
            [](const OrderOutcome& outcome) { EXPECT_TRUE(outcome); });
        cluster.loop.run_for(300us);
    }
    cluster.loop.run_for(3s);
    EXPECT_THAT(*station.status().jobs, testing::IsEmpty());
}

TEST_F(JobOrders, AreRefusedPastTheLimit) {
    const Station& station = bring_up();
    const Job huge{std::vector<std::string>(most_hosts_in_all_jobs + 1, "x")};
    EXPECT_THAT(order(cluster, station, &Manager::order_job, JobOrder{"7", huge}), HasSubstr("E8551"));
    EXPECT_TRUE(station.status().jobs->empty());
}

TEST(JobRecords, HoldOldAndNewMovesWhileTheSwitchesMayHoldEither) {
    const MovedEntry old{Lid{1}, PortNum{5}, PortNum{6}}, next{Lid{1}, PortNum{5}, PortNum{7}};
    const MovedEntries before{{Lid{20}, {old}}, {Lid{21}, {old}}}, after{{Lid{20}, {next}}};
    store::Journal journal;
    journal.apply(store::Topic::job_routes, store::edits_between({}, before).before);
    const store::MoveEdits edits = store::edits_between(before, after);
    journal.apply(store::Topic::job_routes, edits.before);
    EXPECT_EQ(store::read_moved_entries(journal), (MovedEntries{{Lid{20}, {old, next}}, {Lid{21}, {old}}}));
    journal.apply(store::Topic::job_routes, edits.after);
    EXPECT_EQ(store::read_moved_entries(journal), after);
}

}  // namespace
}  // namespace weft::test
