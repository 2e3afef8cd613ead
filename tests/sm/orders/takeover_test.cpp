#include "sm/orders/site.hpp"
#include "store/folder_storage.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using wire::SmState;

class Takeover : public Site {
protected:
    // A standby whose files, when it reads them again, are `files`. Without any, they have errors.
    Station& start_standby(const Config& config) {
        Station& station = bring_up(config, 7);
        Cluster::kill(station);
        station.transport = cluster.fabric.open_port(station.at);
        const auto read_files = [this, &station] {
            if (files) station.manager().reconfigure(files);
            if (!files && !disk_hangs) station.manager().refuse_files();
        };
        station.daemon = std::make_unique<Daemon>(
            Loops::all_on(cluster.loop), *station.transport, *station.storage,
            files = std::make_shared<const Config>(config), station.log.log(), [](bool) {}, read_files);
        EXPECT_TRUE(station.daemon->start());
        cluster.loop.run_for(3s);
        EXPECT_EQ(station.status().state, SmState::standby);
        return station;
    }
    static Config first(Config config) {
        config.priority = 5;
        return config;
    }
    static Config keyed(std::uint64_t key) { return {.m_key = key, .m_key_protection = 2}; }
    void expect_takeover(Station& master, const Station& standby) {
        Cluster::kill(master);
        EXPECT_TRUE(cluster.loop.run_until([&] { return standby.status().subnet_is_up; }, 30s)) << standby.log.text();
    }

    std::shared_ptr<const Config> files;
    bool disk_hangs = false;
};

TEST_F(Takeover, ReadsTheFilesAgainAndLogsWhatThatChanges) {
    Station& master = bring_up(first(with_tenant(5)));
    const Station& standby = start_standby(with_tenant(5));
    files = std::make_shared<const Config>(with_tenant({}));
    ASSERT_THAT(reload(cluster, master, first(*files)), StartsWith("done"));
    master.manager().stop();
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 5s));
    EXPECT_TRUE(standby.status().subnet_is_up);
    EXPECT_THAT(standby.log.text(), testing::ContainsRegex("Partition .*node00005"));
    EXPECT_EQ(master.log.count("Entering MASTER state"), 1U);
    EXPECT_GE(standby.log.count("Entering STANDBY state"), 1U);
}

TEST_F(Takeover, WithFilesThatCannotBeReadGrantsNothingFromItsOldOnes) {
    for (const bool hangs : {false, true}) {
        Station& master = bring_up(first(with_tenant(5)));
        Station& standby = start_standby(with_tenant(5));
        ASSERT_THAT(reload(cluster, master, first(with_tenant({}))), StartsWith("done"));
        files = nullptr;
        disk_hangs = hangs;
        expect_takeover(master, standby);
        EXPECT_FALSE(is_tenant(5));
        EXPECT_TRUE(is_tenant(1));
        EXPECT_THAT(troubles_of(standby), HasSubstr("E1176"));
        EXPECT_THAT(reload(cluster, standby, with_tenant(3)), StartsWith("done"));
        EXPECT_TRUE(is_tenant(3));
        EXPECT_EQ(troubles_of(standby), "");
        cluster.stations.clear();
    }
}

TEST_F(Takeover, WorksAfterAnMKeyChangeThatReachedTheMasterFirst) {
    Station& master = bring_up(first(keyed(0x11)));
    Station& standby = bring_up(keyed(0x11), 7);
    ASSERT_THAT(reload(cluster, master, first(keyed(0x22))), StartsWith("done"));
    cluster.loop.run_for(10s);
    EXPECT_THAT(troubles_of(standby), HasSubstr("E1170"));
    EXPECT_THAT(reload(cluster, standby, keyed(0x22)), StartsWith("done"));
    EXPECT_EQ(standby.status().state, SmState::standby);
    expect_takeover(master, standby);
}

TEST_F(Takeover, WorksAfterAnMKeyChangeThatReachedOnlyTheStandby) {
    Station& master = bring_up(first(keyed(0x11)));
    Station& standby = bring_up(keyed(0x11), 7);
    ASSERT_THAT(reload(cluster, standby, keyed(0x22)), StartsWith("done"));
    cluster.loop.run_for(10s);
    EXPECT_EQ(standby.status().state, SmState::standby);
    expect_takeover(master, standby);
    EXPECT_EQ(cluster.fabric[cluster.host(3)].info.m_key, 0x22U);
}

TEST_F(Takeover, WorksAfterAnMKeyChangeThatIsOnlyInTheStandbysFiles) {
    Station& master = bring_up(first(keyed(0x11)));
    const Station& standby = start_standby(keyed(0x11));
    files = std::make_shared<const Config>(keyed(0x22));
    ASSERT_THAT(reload(cluster, master, first(keyed(0x22))), StartsWith("done"));
    expect_takeover(master, standby);
}

TEST_F(Takeover, UsesAGuid2lidThatWasCopiedMeanwhile) {
    const ScratchFolder folder;
    Station& master = bring_up(first({}));
    Station& standby = bring_up({.prefer_stored_lids = true}, 7);
    Cluster::kill(standby);
    standby.storage = std::make_unique<FolderStorage>(folder.path(), cluster.loop, standby.log.log());
    cluster.restart(standby);
    cluster.loop.run_for(3s);
    folder.write("guid2lid", fmt::format("{} 0x70 0x70\n", cluster.fabric[cluster.host(3)].guid));
    expect_takeover(master, standby);
    EXPECT_EQ(cluster.fabric.lid(cluster.host(3)), Lid{0x70});
    cluster.stations.clear();
}

TEST_F(Takeover, FromAMasterThatWasPausedIsNotWrittenOverWhenThatResumes) {
    for (const Duration into_the_pass : {0us, 200us, 400us, 600us}) {
        Station& old = cluster.start_pausable(first({}));
        cluster.loop.run_for(2s);
        const Station& standby = bring_up({}, 7);
        cluster.fabric.cut(cluster.port("leaf0001", 3));
        cluster.loop.run_for(into_the_pass);
        Cluster::pause(old);
        ASSERT_TRUE(cluster.loop.run_until([&] { return standby.status().subnet_is_up; }, 10s));
        cluster.fabric.restore(cluster.port("leaf0001", 3));
        cluster.loop.run_for(5s);

        const std::uint64_t writes = cluster.fabric.statistics().lft_sets;
        Cluster::resume(old);
        cluster.loop.run_for(10s);
        EXPECT_EQ(cluster.fabric.statistics().lft_sets, writes) << old.log.text();
        EXPECT_TRUE(old.is_master());
        EXPECT_EQ(cluster.faults(), "");
        cluster.stations.clear();
        cluster.loop.run_for(2min);
    }
}

TEST_F(Takeover, IsNotSuspectedAfterAPauseThatNobodyUsed) {
    Station& station = cluster.start_pausable();
    cluster.loop.run_for(2s);
    Cluster::pause(station);
    cluster.fabric.cut(cluster.port("leaf0001", 3));
    cluster.loop.run_for(1min);
    Cluster::resume(station);
    cluster.loop.run_for(1s);
    EXPECT_EQ(station.status().term, 1U);
    EXPECT_EQ(cluster.faults(), "");
}

// Another maker's master. It answers Get(SMInfo) unless it is busy, and does nothing else.
class ForeignMaster {
public:
    ForeignMaster(Cluster& cluster, PortRef at)
        : info_{.guid = cluster.fabric[at].guid, .key = 1, .priority = 9, .state = SmState::master},
          port_(cluster.fabric.open_port(at)) {
        port_->start([this](const Incoming& incoming) {
            const auto request = wire::decode<wire::Smp>(incoming.bytes);
            if (is_busy || request.header.attribute != wire::SmInfo::id) return;
            ++info_.activity;
            port_->send(incoming.from, wire::to_mad(wire::response_to(request, {}, wire::payload_of(info_))), {});
        });
        EXPECT_TRUE(port_->set_is_sm(true));
    }

    bool is_busy = false;

private:
    wire::SmInfo info_;
    std::unique_ptr<Transport> port_;
};

class BesideAForeignMaster : public Site {
protected:
    void SetUp() override {
        Cluster::kill(bring_up());
        master.emplace(cluster, cluster.host(0));
        standby = &bring_up({}, 7);
    }
    bool takes_over_within(Duration limit) {
        return cluster.loop.run_until([this] { return standby->is_master(); }, limit);
    }

    std::optional<ForeignMaster> master;
    Station* standby = nullptr;
};

TEST_F(BesideAForeignMaster, AStandbyWaitsAsLongAsOpenSmWould) {
    master->is_busy = true;
    EXPECT_FALSE(takes_over_within(30s));
    master->is_busy = false;
    EXPECT_FALSE(takes_over_within(30s));
    EXPECT_EQ(standby->status().term, 1U);
    master->is_busy = true;
    EXPECT_FALSE(takes_over_within(39s));
    EXPECT_TRUE(takes_over_within(10s));
}

TEST_F(BesideAForeignMaster, AStandbyWaitsThoughItsWayToTheMasterBreaksOrThePortIsSilent) {
    master->is_busy = true;
    cluster.fabric.cut(cluster.port("leaf0000", 3));
    cluster.fabric.silence(cluster.host(0).node);
    EXPECT_FALSE(takes_over_within(20s));
    cluster.fabric.silence(cluster.host(0).node, false);
    master->is_busy = false;
    EXPECT_FALSE(takes_over_within(1min)) << standby->log.text();
}

TEST_F(BesideAForeignMaster, AStandbyDoesNotWaitForOneThatHasEnded) {
    master.reset();
    EXPECT_TRUE(takes_over_within(3s));
}

TEST_F(BesideAForeignMaster, AStandbyDoesNotWaitForOneThatHasLostPower) {
    cluster.fabric.set_power(cluster.host(0).node, false);
    EXPECT_TRUE(takes_over_within(5s));
}

TEST_F(BesideAForeignMaster, AStandbyNamesAPortThatIsLeftInInit) {
    cluster.loop.run_for(2min);
    EXPECT_EQ(troubles_of(*standby), "");
    cluster.fabric.reboot(cluster.host(3).node);
    cluster.loop.run_for(90s);
    EXPECT_THAT(troubles_of(*standby), HasSubstr("W1152 node00003 (leaf0001 port 2)"));
    EXPECT_EQ(standby->log.count("W1152"), 1U);
    EXPECT_EQ(standby->status().smps.sets, 0U);
    cluster.fabric.set_power(cluster.host(3).node, false);
    cluster.loop.run_for(15s);
    EXPECT_EQ(troubles_of(*standby), "");
}

}  // namespace
}  // namespace weft::test
