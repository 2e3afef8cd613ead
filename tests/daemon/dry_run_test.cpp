#include "daemon/dry_run/dry_run.hpp"

#include <gmock/gmock.h>

#include "support/cluster.hpp"
#include "support/config_files.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// What a diagnostic tool has of a port: it claims nothing, and here it may send nothing but Gets.
class GuestPort final : public Transport {
public:
    GuestPort(sim::Fabric& fabric, PortRef at) : fabric_(fabric), at_(at), local_{"guest", fabric[at].guid, at.port} {}

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }
    void start(Receiver receiver) override {
        agent_ = fabric_.register_agent(at_, {wire::MadClass::directed_route}, std::move(receiver));
    }
    void stop() override { agent_.reset(); }
    Result<Done> set_is_sm(bool /*is_sm*/) override {
        ADD_FAILURE() << "IsSM was touched";
        return Done{};
    }
    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        EXPECT_EQ(wire::decode<wire::MadHeader>(mad).method, wire::Method::get);
        return agent_->send(to, mad, retry_policy) == std::errc{};
    }

private:
    sim::Fabric& fabric_;
    PortRef at_;
    LocalPort local_;
    std::unique_ptr<sim::Agent> agent_;
};

// How many Sets each attribute of each node gets.
using SetCounts = std::map<std::pair<Guid, wire::AttributeId>, unsigned>;

struct Rehearsal : Forecast {
    SetCounts sets;
};

Rehearsal rehearsed(Cluster& cluster, const Config& config, PortRef at, const KeyRecords& keys = {}) {
    const std::uint64_t sets_before = cluster.fabric.statistics().sets;
    GuestPort port(cluster.fabric, at);
    Storage storage;
    storage.save_keys(keys);
    const test::RecordedLog log;
    bool finished = false;
    const DryRun run(Loops::all_on(cluster.loop), port, storage, config, log.log(), [&] { finished = true; });
    EXPECT_TRUE(cluster.loop.run_until([&] { return finished; }, 1min)) << log.text();
    EXPECT_EQ(cluster.fabric.statistics().sets, sets_before);
    EXPECT_THAT(cluster.fabric.refusals(), testing::IsEmpty());

    Rehearsal rehearsal{run.forecast()};
    log.log().info("{}", rehearsal.text);
    for (const auto& [slot, written] : run.overlay().written())
        rehearsal.sets[{slot.device.first, slot.attribute}] += written.sets;
    return rehearsal;
}

SetCounts sets_of_a_takeover(Cluster& cluster, const Config& config, PortRef at, const KeyRecords& keys = {}) {
    for (test::Station& station : cluster.stations) Cluster::kill(station);
    const auto sets = std::make_shared<SetCounts>();
    for (const NodeId node : cluster.topology().nodes())
        cluster.fabric.rewrite_replies(node, [sets, guid = cluster.topology()[node].guid](const wire::Smp& smp, auto&) {
            if (smp.header.method == wire::Method::set) ++(*sets)[{guid, smp.header.attribute}];
        });
    cluster.start(config, at).storage->save_keys(keys);
    EXPECT_TRUE(cluster.settle());
    return *sets;
}

TEST(DryRuns, PredictEveryWriteOfABringUp) {
    for (const auto& [recipe, flags] : {std::pair{"fattree3 4", ""}, {"torus 3x3 1", "-Q -R dfsssp -l 1"}}) {
        Cluster cluster(recipe);
        const Config config = test::configured(flags);
        const Rehearsal rehearsal = rehearsed(cluster, config, cluster.host(0));
        EXPECT_TRUE(rehearsal.comes_up && !rehearsal.disturbs) << rehearsal.text;
        EXPECT_THAT(rehearsal.text, AllOf(HasSubstr("PortState Init -> Active"), HasSubstr("Verified complete")));
        EXPECT_EQ(rehearsal.sets, sets_of_a_takeover(cluster, config, cluster.host(0))) << recipe;
    }
}

class BesideAMaster : public testing::Test {
protected:
    test::Station& start(const Config& config) {
        test::Station& master = cluster.start(config);
        EXPECT_TRUE(cluster.settle());
        return master;
    }

    Cluster cluster{"fattree2 4 2 2"};
};

TEST_F(BesideAMaster, ADryRunOnItsOwnPortFindsItAndChangesNothing) {
    const test::Station& master = start({.priority = 7});
    const Rehearsal rehearsal = rehearsed(cluster, {}, master.at);
    EXPECT_TRUE(rehearsal.comes_up && !rehearsal.disturbs);
    EXPECT_THAT(rehearsal.text, AllOf(HasSubstr("is master with priority 7. It holds this port"), HasSubstr("Adopted"),
                                      HasSubstr("0 ports would get another LID"), HasSubstr("8 ports would be asked")));
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_EQ(rehearsal.sets, sets_of_a_takeover(cluster, {}, master.at));
}

TEST_F(BesideAMaster, ADryRunNamesWhoLosesALidAKeyOrARoute) {
    start(test::configured("-p 3", {{test::partitions_path, "Default=0x7fff : ALL=full; red=0x10 : ALL_CAS=full;"}}));
    cluster.fabric.edit(cluster.host(2).node).description = wire::NodeDescription::of("evil\x1b[2J");
    const Config config = test::configured("-r -l 1 -v", {{test::partitions_path, "Default=0x7fff : ALL=full;"}});
    const Rehearsal rehearsal = rehearsed(cluster, config, cluster.host(5));
    EXPECT_TRUE(rehearsal.comes_up && rehearsal.disturbs);
    EXPECT_THAT(
        rehearsal.text,
        AllOf(HasSubstr("It ranks higher"), HasSubstr("since -r"), HasSubstr("Loses P_Key 0x8010: evil\\x1b"),
              HasSubstr(fmt::format("node00007 (leaf0003 port 2): {} -> ", cluster.fabric.lid(cluster.host(7)))),
              HasSubstr("Routes to it move"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(rehearsal.sets, sets_of_a_takeover(cluster, config, cluster.host(5)));
}

TEST_F(BesideAMaster, ADryRunFollowsResetLinksBackToActive) {
    start({});
    const Rehearsal rehearsal = rehearsed(cluster, {.max_operational_vls = 2}, cluster.host(0));
    EXPECT_TRUE(rehearsal.comes_up && rehearsal.disturbs);
    EXPECT_THAT(rehearsal.text, AllOf(HasSubstr("VL count: node00000"), HasSubstr("OperationalVLs 8 -> 2"),
                                      Not(HasSubstr("Does not become Active"))));
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(BesideAMaster, ADryRunKeepsToTheRealKeysAndShowsNone) {
    const KeyRecords keys = start({.m_key = 0x5EC2E7, .m_key_protection = 2}).storage->keys();
    const Config config{.m_key = 0xC0FFEE, .m_key_protection = 2};
    const Rehearsal rehearsal = rehearsed(cluster, config, cluster.host(0), keys);
    EXPECT_TRUE(rehearsal.comes_up && !rehearsal.disturbs);
    EXPECT_THAT(rehearsal.text, AllOf(HasSubstr("M_Key is replaced"), Not(testing::ContainsRegex("5ec2e7|c0ffee"))));
    EXPECT_EQ(cluster.fabric[cluster.host(3)].info.m_key_violations, 0U);
    EXPECT_EQ(rehearsal.sets, sets_of_a_takeover(cluster, config, cluster.host(0), keys));
}

TEST_F(BesideAMaster, ADryRunWithoutTheKeysSaysSo) {
    start({.m_key = 0x5EC2E7, .m_key_protection = 1});
    const Rehearsal rehearsal = rehearsed(cluster, {}, cluster.host(1));
    EXPECT_TRUE(rehearsal.disturbs);
    EXPECT_THAT(rehearsal.text, HasSubstr("May hide an M_Key"));
}

TEST(DryRuns, EndWhereAManagerWouldWaitOrGiveUp) {
    Cluster cluster("ring 6 1");
    EXPECT_FALSE(rehearsed(cluster, test::configured("-R minhop,no_fallback"), cluster.host(0)).comes_up);
    cluster.fabric.silence(cluster.host(3).node);
    EXPECT_THAT(rehearsed(cluster, {}, cluster.host(0)).text, HasSubstr("Leads to a node that is silent"));
    cluster.fabric.cut(cluster.host(0));
    EXPECT_FALSE(rehearsed(cluster, {}, cluster.host(0)).comes_up);
}

TEST(DryRun, SendsNoCongestionControlMad) {
    Cluster cluster("fattree2 2 1 2");
    EXPECT_TRUE(rehearsed(cluster, test::configured("--congestion_control"), cluster.host(0)).comes_up);
    EXPECT_EQ(cluster.fabric.statistics().congestion_mads, 0);
}

TEST(DryRun, RunsTheGuardForVirtualPorts) {
    Cluster cluster("fattree2 3 2 2");
    for (std::size_t host = 1; host < 6; ++host) {
        const PortRef at = cluster.host(host);
        sim::Virtualization& firmware = cluster.fabric.edit(at.node).ports[at.port].virtualization;
        firmware.enabled = host != 3;
        firmware.refuses_while_disabled = true;
        if (host == 2) firmware.reading = sim::ModifierReading::second_byte;
        if (host == 4) firmware.reading = sim::ModifierReading::low_half;
        if (host != 5) cluster.fabric.add_virtual_port(at, 1, {Guid{host == 4 ? 0 : 0xAAA0 + host}, true});
    }
    Config config;
    config.virtual_ports.mode = VirtualPortOptions::manage;
    const std::string text = rehearsed(cluster, config, cluster.host(0)).text;
    for (const char* line :
         {"unproven on hardware", "whole guard, with the index in the high half: node00001",
          "whole guard, with the index in the low half: node00004", "until a virtual port is up: node00005",
          "until it is enabled: node00000[^\n]*node00003", "node00002 .leaf0001 port 1. FAILS the guard",
          "A virtual port becomes Active: node00001", "without disturbing"})
        EXPECT_THAT(text, testing::ContainsRegex(line));
    EXPECT_THAT(text, Not(testing::ContainsRegex("node00003[^\n]* FAILS")));

    cluster.start(config);
    cluster.loop.run_for(3s);
    config.virtual_ports.mode = VirtualPortOptions::disable;
    EXPECT_THAT(rehearsed(cluster, config, cluster.host(1)).text,
                AllOf(HasSubstr("Virtual ports are disabled"), HasSubstr("with the disturbances")));
}

}  // namespace
}  // namespace weft
