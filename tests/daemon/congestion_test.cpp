// The congestion control service, in whole daemons on the simulator.
#include <gmock/gmock.h>

#include "replica/pair.hpp"
#include "support/congestion_settings.hpp"
#include "support/health.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using AgentKind = sim::CongestionAgent::Kind;

// Six switches with one attribute each, and eight adapters with a setting and two blocks.
constexpr std::uint64_t sets_for_an_adapter = 3, sets_for_all = 6 + (8 * sets_for_an_adapter);
constexpr const char* bad_line = "cc_sw_cong_setting_threshold 16";

Config with_congestion(const std::string& more = "", const std::string& flags = "") {
    return configured(flags, {{options_path, congestion_settings() + more}});
}

// The nodes that do not hold congestion_settings(), by a sample of each attribute.
std::vector<std::string> lacking(const Cluster& cluster, std::uint16_t marking_rate = 300) {
    std::vector<std::string> names;
    for (const NodeId node : cluster.topology().nodes()) {
        const sim::Device& device = cluster.fabric[node];
        const auto& ports = device.congestion.ports;
        const sim::CongestionState state = ports.empty() ? sim::CongestionState{} : ports.begin()->second;
        const bool holds = device.is_switch()
                               ? state.switch_setting.marking_rate == marking_rate
                               : state.adapter_setting.entries[2].ccti_timer == 400 && state.ccti_limit == 69 &&
                                     state.table.size() == 128 && state.table[1].multiplier == 101 &&
                                     state.table[69].multiplier == 169;
        if (!holds) names.push_back(cluster.topology().name(node));
    }
    return names;
}

class Congestion : public Site {
protected:
    void TearDown() override { EXPECT_THAT(cluster.fabric.refusals(), IsEmpty()); }

    sim::CongestionAgent& agent(NodeId node) { return cluster.fabric.edit(node).congestion; }
    // Since the last call.
    std::uint64_t new_sets() {
        const std::uint64_t now = cluster.fabric.statistics().congestion_sets;
        return now - std::exchange(sets_, now);
    }
    void run_and_settle(Duration time) {
        cluster.loop.run_for(time);
        EXPECT_TRUE(cluster.settle());
    }

    const NodeId host = cluster.host(3).node, leaf = cluster.fabric[cluster.host(5)].cable.node;
    const std::string host_name = cluster.topology().name(host), leaf_name = cluster.topology().name(leaf);

private:
    std::uint64_t sets_ = 0;
};

TEST_F(Congestion, WritesEachAttributeOnceAndAfterARestartOnlyReads) {
    Station& station = bring_up(with_congestion());
    EXPECT_THAT(lacking(cluster), IsEmpty());
    EXPECT_EQ(new_sets(), sets_for_all);
    EXPECT_EQ(health_report(cluster, station)->findings->all.size(), 0);
    EXPECT_EQ(station.log.count("in force on 14 devices"), 1);

    const std::uint64_t mads = cluster.fabric.statistics().congestion_mads;
    cluster.fabric.cut({leaf, PortNum{3}});
    run_and_settle(1min);
    EXPECT_EQ(cluster.fabric.statistics().congestion_mads, mads) << "neither sweeps nor repairs cost a packet";

    cluster.restart(station);
    run_and_settle(3s);
    EXPECT_EQ(cluster.fabric.statistics().congestion_mads - mads, 6 + (8 * 4));
    EXPECT_EQ(new_sets(), 0);
}

TEST_F(Congestion, OffSendsNothingAndOnAddsNoSmp) {
    const auto packets_with = [](const Config& config) {
        Cluster other("fattree2 4 2 2");
        const Station& station = other.start(config);
        other.loop.run_for(3s);
        other.fabric.reboot(other.host(2).node);
        other.loop.run_for(30s);
        EXPECT_TRUE(station.status().subnet_is_up);
        return std::pair(other.fabric.statistics().smps, other.fabric.statistics().congestion_mads);
    };
    const auto plain = packets_with(configured(""));
    EXPECT_EQ(plain.second, 0);
    EXPECT_EQ(packets_with(with_congestion("congestion_control FALSE")), plain);
    EXPECT_EQ(packets_with(with_congestion()).first, plain.first);
}

TEST_F(Congestion, OnlyARebootedDeviceIsWrittenAgain) {
    const Station& station = bring_up(with_congestion());
    new_sets();
    cluster.fabric.reboot(host);
    run_and_settle(15s);
    EXPECT_EQ(new_sets(), sets_for_an_adapter);
    cluster.fabric.reboot(leaf);
    run_and_settle(15s);
    EXPECT_EQ(new_sets(), 1);
    EXPECT_THAT(lacking(cluster), IsEmpty());
    EXPECT_EQ(station.log.count("W150"), 0) << station.log.text();
}

TEST_F(Congestion, AReloadIsDoneOnceWhatChangedIsAcknowledged) {
    Station& station = bring_up();
    EXPECT_THAT(reload(cluster, station, with_congestion()), StartsWith("done"));
    EXPECT_THAT(lacking(cluster), IsEmpty());
    new_sets();
    EXPECT_THAT(reload(cluster, station, with_congestion("cc_sw_cong_setting_marking_rate 7")), StartsWith("done"));
    EXPECT_THAT(lacking(cluster, 7), IsEmpty());
    EXPECT_EQ(new_sets(), 6);

    EXPECT_THAT(reload(cluster, station, configured("")), StartsWith("done"));
    const std::uint64_t mads = cluster.fabric.statistics().congestion_mads;
    cluster.fabric.reboot(host);
    run_and_settle(11min);
    EXPECT_EQ(cluster.fabric.statistics().congestion_mads, mads);
}

TEST_F(Congestion, IsNotWellBeforeEveryDeviceIsChecked) {
    agent(host).kind = AgentKind::silent;
    const Station& station = cluster.start(with_congestion());
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.status().subnet_is_up; }, 10s));
    EXPECT_THAT(troubles_of(station), HasSubstr("W1500"));
    EXPECT_FALSE(station.status().settled);
}

TEST_F(Congestion, ADeviceWithoutTheClassIsNamedOnceAndSkipped) {
    agent(host).kind = agent(leaf).kind = AgentKind::absent;
    Station& station = bring_up(with_congestion());
    run_and_settle(11min);
    EXPECT_EQ(agent(host).requests + agent(leaf).requests, 2);
    cluster.fabric.reboot(host);
    run_and_settle(15s);
    cluster.restart(station);
    run_and_settle(3s);
    EXPECT_THAT(reload(cluster, station, station.config), StartsWith("done"));
    EXPECT_EQ(troubles_of(station), "");
    EXPECT_EQ(station.log.count("W1501"), 1);
    EXPECT_THAT(station.log.text(), testing::ContainsRegex("W1501[^\n]*" + host_name));
    EXPECT_THAT(lacking(cluster), testing::UnorderedElementsAre(host_name, leaf_name));

    agent(host).kind = AgentKind::working;
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done"));
    EXPECT_THAT(lacking(cluster), testing::ElementsAre(leaf_name));
}

TEST_F(Congestion, AFabricWithoutTheClassIsNotWell) {
    for (const NodeId node : cluster.topology().nodes()) agent(node).kind = AgentKind::absent;
    EXPECT_THAT(troubles_of(bring_up(with_congestion())), HasSubstr("W1504"));
}

TEST_F(Congestion, ADeviceThatFailsHoldsUpTheReloadAndCatchesUpByItself) {
    Station& station = bring_up(with_congestion());
    std::uint16_t rate = 0;
    for (const auto& [kind, cause] :
         {std::pair(AgentKind::silent, "does not answer"), std::pair(AgentKind::refusing, "refuses with status 0x001c"),
          std::pair(AgentKind::forgetful, "does not keep it")}) {
        agent(leaf).kind = kind;
        const Config config = with_congestion(fmt::format("cc_sw_cong_setting_marking_rate {}", ++rate));
        const auto names_it = AllOf(HasSubstr(leaf_name), HasSubstr(cause));
        EXPECT_THAT(reload(cluster, station, config), AllOf(StartsWith("E8111"), HasSubstr("W1502"), names_it));
        EXPECT_THAT(lacking(cluster, rate), testing::ElementsAre(leaf_name));
        const std::uint64_t requests = agent(leaf).requests;
        run_and_settle(5min);
        EXPECT_LT(agent(leaf).requests - requests, 40) << "retries slow down";
        EXPECT_THAT(troubles_of(station), AllOf(HasSubstr("W1503"), names_it));
        EXPECT_EQ(health_report(cluster, station)->findings->all.size(), 1);

        agent(leaf).kind = AgentKind::working;
        run_and_settle(61s);
        EXPECT_THAT(lacking(cluster, rate), IsEmpty());
        EXPECT_EQ(troubles_of(station), "");
        EXPECT_EQ(station.log.count("W1502"), rate);
    }
}

TEST_F(Congestion, AnAdapterWithTooSmallATableIsLeftAlone) {
    agent(host).table_blocks = 1;
    Station& station = bring_up(with_congestion());
    EXPECT_THAT(troubles_of(station), AllOf(HasSubstr(host_name), HasSubstr("room for only 64 entries")));
    EXPECT_EQ(agent(host).sets, 0);
    EXPECT_THAT(reload(cluster, station, configured("", {{options_path, congestion_settings(64)}})),
                StartsWith("done"));
    EXPECT_EQ(agent(host).ports.begin()->second.ccti_limit, 63);
}

TEST_F(Congestion, AnAdapterThatTakesItsSettingsButNoTableHasFailed) {
    agent(host).kind = AgentKind::fixed_table;
    Station& station = bring_up(with_congestion());
    EXPECT_THAT(troubles_of(station), AllOf(HasSubstr("W1503"), HasSubstr(host_name)));
    EXPECT_THAT(reload(cluster, station, station.config), StartsWith("E8111"));
    EXPECT_EQ(station.log.count("W1501"), 0);
}

TEST_F(Congestion, ABadValueAtTheStartIsATroubleUntilItIsMended) {
    Station& station = bring_up(with_congestion(bad_line));
    EXPECT_THAT(troubles_of(station), HasSubstr("W1507"));
    EXPECT_THAT(reload(cluster, station, station.config), AllOf(StartsWith("E8111"), HasSubstr("W1507")));
    EXPECT_EQ(cluster.fabric.statistics().congestion_mads, 0);
    EXPECT_THAT(reload(cluster, station, with_congestion()), StartsWith("done"));
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(Congestion, AVisitSendsNoMoreOnceAnotherMasterIsSeen) {
    Station& station = bring_up(with_congestion());
    // Its visit takes seconds, as every request is answered only at the last moment.
    cluster.fabric.edit(host).latency = 900ms;
    agent(host).ports.clear();
    Config slow = with_congestion("cc_sw_cong_setting_marking_rate 7");
    slow.timeout = 1s;
    station.manager().reconfigure(std::make_shared<const Config>(slow));
    new_sets();
    ASSERT_TRUE(cluster.loop.run_until([&] { return !agent(host).ports.empty(); }, 1min));
    cluster.start({.sm_key = 7, .ignore_other_managers = true}, cluster.host(7));
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.log.count("W1172") > 0; }, 1min));
    ASSERT_LT(agent(host).sets, 2 * sets_for_an_adapter);
    new_sets();
    cluster.loop.run_for(20s);
    EXPECT_EQ(new_sets(), 0);
}

TEST_F(Congestion, ADeviceWithAnotherKeyIsNamedUntilAReloadBringsIt) {
    agent(host).ports[PortNum{1}].key_info = {.key = 0x5ec7e7aa};
    agent(leaf).ports[management_port].key_info = {.key = 0x5ec7e7aa, .protects_gets = true};
    Station& station = bring_up(with_congestion("cc_key 0x5ec7e7bb"));
    const std::string refused = reload(cluster, station, station.config);
    EXPECT_THAT(refused,
                AllOf(HasSubstr("2 things are left"), HasSubstr("ignores a Set"), HasSubstr("another CC_Key")));
    const std::string troubles = troubles_of(station);

    EXPECT_THAT(reload(cluster, station, with_congestion("cc_key 0x5ec7e7aa")), StartsWith("done"));
    EXPECT_THAT(lacking(cluster), IsEmpty());
    EXPECT_EQ(agent(cluster.host(1).node).ports[PortNum{1}].key_info.key, 0) << "the key is shown, and never set";
    EXPECT_THAT(refused + troubles + station.log.text(), Not(HasSubstr("5ec7e7")));
}

TEST_F(Congestion, WhatAnotherWroteIsMendedByASweepOrInTime) {
    const Station& station = bring_up(with_congestion());
    agent(host).ports[PortNum{1}].table[69].multiplier = 1;
    new_sets();
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done"));
    EXPECT_EQ(new_sets(), 1);
    agent(leaf).ports[management_port].switch_setting.marking_rate = 1;
    run_and_settle(11min);
    EXPECT_THAT(lacking(cluster), IsEmpty());
    EXPECT_EQ(station.log.count("W1505"), 2);
}

TEST_F(Congestion, ASingleSweepWaitsForTheSettings) {
    const Station& station = cluster.start(with_congestion("", "-o"));
    ASSERT_TRUE(cluster.loop.run_until([&] { return station.finished.has_value(); }, 10s));
    EXPECT_THAT(lacking(cluster), IsEmpty());
}

TEST_F(Congestion, ConvergesThroughLossAndAKillInTheMiddle) {
    cluster.fabric.set_noise({.loss = 0.05, .duplication = 0.05, .delay = 0.05});
    Station& station = cluster.start(with_congestion());
    ASSERT_TRUE(cluster.loop.run_until([&] { return cluster.fabric.statistics().congestion_sets > 10; }, 1min));
    cluster.restart(station);
    cluster.loop.run_for(20s);
    cluster.fabric.set_noise({});
    run_and_settle(61s);
    EXPECT_THAT(lacking(cluster), IsEmpty());
    EXPECT_EQ(troubles_of(station), "");
}

TEST_F(Congestion, AMasterThatStoodStillDoesNotUndoItsSuccessor) {
    Station& old = cluster.start_pausable(with_congestion("", "-p 1"));
    run_and_settle(3s);
    // Its retries are due as soon as it goes on.
    agent(leaf).kind = AgentKind::silent;
    order(cluster, old, &Manager::order_sweep);
    Cluster::pause(old);
    agent(leaf).kind = AgentKind::working;
    cluster.start(with_congestion("cc_sw_cong_setting_marking_rate 7", "-p 9"), cluster.host(7));
    run_and_settle(30s);
    ASSERT_THAT(lacking(cluster, 7), IsEmpty());
    Cluster::resume(old);
    run_and_settle(30s);
    EXPECT_THAT(lacking(cluster, 7), IsEmpty());
}

using CongestionInAPair = Pair;

TEST_F(CongestionInAPair, ATakeoverKeepsTheLastReloadAndWritesOnlyWhatIsMissing) {
    start_both(with_congestion());
    EXPECT_EQ(cluster.fabric.statistics().congestion_sets, sets_for_all) << "a standby writes nothing";
    ASSERT_THAT(reload_with(first, with_congestion("cc_sw_cong_setting_marking_rate 7")), StartsWith("done"));
    const std::uint64_t sets = cluster.fabric.statistics().congestion_sets;
    cluster.fabric.edit(cluster.host(3).node).congestion.ports.clear();
    kill_first();
    EXPECT_THAT(lacking(cluster, 7), IsEmpty());
    EXPECT_EQ(cluster.fabric.statistics().congestion_sets - sets, sets_for_an_adapter);
}

TEST_F(CongestionInAPair, ABadValueStaysATroubleAfterATakeover) {
    give_files(first, with_congestion(bad_line));
    give_files(second, with_congestion());
    start(first);
    start(second);
    kill_first();
    EXPECT_THAT(troubles_of(second), HasSubstr("W1507"));
    EXPECT_THAT(reload_with(second, with_congestion()), StartsWith("done"));
    EXPECT_THAT(lacking(cluster), IsEmpty());
}

}  // namespace
}  // namespace weft::test
