// What a restart or a takeover does to devices that the new manager cannot see.
#include <gmock/gmock.h>

#include <set>

#include "support/cluster.hpp"
#include "support/fabrics.hpp"

namespace weft {
namespace {

using test::Cluster;
using test::Station;

struct Restarted {
    explicit Restarted(std::string_view recipe, Config config = {})
        : cluster(recipe), station(cluster.start(std::move(config))) {
        EXPECT_TRUE(cluster.settle());
        for (const EndPortId id : cluster.topology().end_ports())
            if (cluster.topology().is_host(id)) hosts.push_back(cluster.topology()[id].at);
    }

    // A standby that has never been master has no stored LIDs.
    void restart(bool with_state) {
        Cluster::kill(station);
        if (!with_state) station.storage = std::make_unique<Storage>();
        cluster.restart(station);
    }

    [[nodiscard]] bool all_reach(const std::vector<PortRef>& some) {
        for (const PortRef from : hosts)
            for (const PortRef to : some)
                if (from != to && cluster.fabric[from].is_active() && !cluster.delivers(from, to)) return false;
        return true;
    }
    [[nodiscard]] bool always_reach(const std::vector<PortRef>& some, Duration period) {
        std::uint64_t sent = 0;
        const auto is_cut_off = [&] {
            const std::uint64_t now = cluster.fabric.statistics().smps;
            return std::exchange(sent, now) != now && !all_reach(some);
        };
        return !cluster.loop.run_until(is_cut_off, period);
    }

    [[nodiscard]] std::vector<PortRef> hosts_on(NodeId leaf) const {
        std::vector<PortRef> found = hosts;
        std::erase_if(found, [&](PortRef host) { return cluster.fabric[host].cable.node != leaf; });
        return found;
    }

    // What every switch does with every LID.
    [[nodiscard]] std::vector<PortNum> routes() const {
        std::vector<PortNum> all;
        for (const SwitchId id : cluster.topology().switches())
            for (const Lid lid : NumberRange<Lid>(1, 200))
                all.push_back(cluster.fabric[cluster.topology()[id].node].route(lid));
        return all;
    }

    Cluster cluster;
    Station& station;
    std::vector<PortRef> hosts;
};

class Restart : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(WithAndWithoutState, Restart, testing::Bool());

TEST_P(Restart, ASilentHostKeepsItsRoutesAndTheyAreRepaired) {
    for (const std::uint8_t lmc : {0, 1}) {
        Restarted site("fattree2 4 2 2", {.lmc = lmc});
        const PortRef silent = site.hosts.back();  // it has the highest LID
        const auto before = site.routes();
        site.cluster.fabric.silence(silent.node);
        site.restart(GetParam());
        EXPECT_TRUE(site.always_reach({silent}, 3s));
        EXPECT_EQ(site.routes(), before);

        const NodeId leaf = site.cluster.fabric[site.hosts[2]].cable.node;
        site.cluster.fabric.cut({leaf, site.cluster.fabric[leaf].route(site.cluster.fabric.lid(silent))});
        site.cluster.loop.run_for(100ms);
        EXPECT_TRUE(site.all_reach({silent}));

        const Lid lid = site.cluster.fabric.lid(silent);
        site.cluster.fabric.silence(silent.node, false);
        EXPECT_TRUE(site.always_reach({silent}, 10s));
        EXPECT_EQ(site.cluster.fabric.lid(silent), lid);
        EXPECT_EQ(site.cluster.faults(), "");
    }
}

TEST_P(Restart, HostsOnASilentSwitchKeepTheirRoutesAndTheyAreRepaired) {
    for (const auto* recipe : {"fattree2 4 2 2", "fattree3 4", "torus 3x3 1"}) {
        SCOPED_TRACE(recipe);
        Restarted site(recipe);
        const NodeId silent = site.cluster.fabric[site.hosts.back()].cable.node;
        const std::vector<PortRef> behind = site.hosts_on(silent);
        site.cluster.fabric.silence(silent);
        for (unsigned restarts = 0; restarts < 2; ++restarts) {
            site.restart(GetParam());
            site.cluster.loop.run_for(5s);
            EXPECT_TRUE(site.all_reach(site.hosts)) << site.station.log.text();
        }

        const NodeId leaf = site.cluster.fabric[site.hosts[4]].cable.node;
        site.cluster.fabric.cut({leaf, site.cluster.fabric[leaf].route(site.cluster.fabric.lid(behind.back()))});
        site.cluster.loop.run_for(5s);
        EXPECT_TRUE(site.all_reach(behind)) << site.station.log.text();

        const Lid lid = site.cluster.fabric.lid(behind.back());
        site.cluster.fabric.silence(silent, false);
        site.cluster.loop.run_for(40s);
        EXPECT_EQ(site.cluster.fabric.lid(behind.back()), lid);
        EXPECT_EQ(site.cluster.faults(), "");
    }
}

TEST_P(Restart, NoPacketToASilentLeafIsLost) {
    Restarted site("fattree2 4 2 2");
    const NodeId silent = site.cluster.fabric[site.hosts.back()].cable.node;
    site.cluster.fabric.silence(silent);
    site.restart(GetParam());
    EXPECT_TRUE(site.always_reach(site.hosts, 5s));
}

TEST_P(Restart, ASilentHostBehindASilentSpineIsReachedAnotherWay) {
    Restarted site("fattree2 4 2 2");
    const PortRef host = site.hosts.back();
    const NodeId leaf = site.cluster.fabric[site.hosts[0]].cable.node;
    const PortRef uplink{leaf, site.cluster.fabric[leaf].route(site.cluster.fabric.lid(host))};
    site.cluster.fabric.silence(site.cluster.fabric[uplink].cable.node);
    site.cluster.fabric.silence(host.node);
    site.restart(GetParam());
    site.cluster.loop.run_for(5s);
    EXPECT_TRUE(site.all_reach(site.hosts));
    EXPECT_NE(site.cluster.fabric[leaf].route(site.cluster.fabric.lid(host)), uplink.port);
}

TEST_P(Restart, TheLidsOfSilentDevicesGoToNobodyElse) {
    for (const bool whole_leaf : {false, true}) {
        Restarted site("fattree2 4 2 2");
        const PortRef silent = site.hosts[2], newcomer = site.hosts[7];
        const Lid lid = site.cluster.fabric.lid(silent);
        site.cluster.fabric.silence(whole_leaf ? site.cluster.fabric[silent].cable.node : silent.node);
        Cluster::kill(site.station);
        site.cluster.fabric.set_guid(newcomer.node, Guid{0x7700});
        site.cluster.fabric.reboot(newcomer.node, 1ms);
        site.cluster.loop.run_for(10ms);
        site.restart(GetParam());
        site.cluster.loop.run_for(3s);
        EXPECT_NE(site.cluster.fabric.lid(newcomer), lid);
        EXPECT_TRUE(site.cluster.delivers(site.hosts[0], newcomer));
        EXPECT_TRUE(site.all_reach({silent}));
    }
}

TEST_P(Restart, AHostThatIsAwayKeepsItsRoutesAndItsReturnMovesNothing) {
    for (const std::size_t index : {5, 15}) {
        Restarted site("fattree3 4");
        const PortRef away = site.hosts[index];
        const auto before = site.routes();
        const Lid lid = site.cluster.fabric.lid(away);
        const std::uint64_t writes = site.cluster.fabric.statistics().lft_sets;
        site.cluster.fabric.set_power(away.node, false);
        ASSERT_TRUE(site.cluster.settle());
        site.restart(GetParam());
        ASSERT_TRUE(site.cluster.settle());
        EXPECT_EQ(site.routes(), before);

        site.cluster.fabric.set_power(away.node, true);
        ASSERT_TRUE(site.cluster.settle());
        EXPECT_EQ(site.cluster.fabric.lid(away), lid);
        EXPECT_EQ(site.cluster.fabric.statistics().lft_sets, writes);
        EXPECT_EQ(site.cluster.faults(), "");
    }
}

TEST_P(Restart, AHostThatWasAwayMayReturnElsewhereWithItsLid) {
    Restarted site("fattree2 4 2 2");
    const PortRef one = site.hosts[3], other = site.hosts[6], place = site.cluster.fabric[other].cable;
    const Lid lid = site.cluster.fabric.lid(one);
    site.cluster.fabric.cut(one);
    site.cluster.fabric.cut(other);
    site.restart(GetParam());
    ASSERT_TRUE(site.cluster.settle());
    site.cluster.fabric.connect(one, place);
    ASSERT_TRUE(site.cluster.settle());
    EXPECT_EQ(site.cluster.fabric.lid(one), lid);
    EXPECT_EQ(site.cluster.faults(), "");
}

TEST(StoredLids, WithHonorGuid2lidAnAbsentHostGetsItsLidThoughAnotherUsedIt) {
    Restarted site("fattree2 4 2 2");
    const PortRef away = site.hosts[3], squatter = site.hosts[4];
    const Lid wanted = site.cluster.fabric.lid(squatter);
    site.cluster.fabric.set_power(away.node, false);
    Cluster::kill(site.station);
    site.station.storage->save_lids({{site.cluster.fabric[away].guid, wanted, wanted}});
    site.station.config.prefer_stored_lids = true;
    site.restart(true);
    ASSERT_TRUE(site.cluster.settle());
    site.cluster.fabric.set_power(away.node, true);
    ASSERT_TRUE(site.cluster.settle());
    EXPECT_EQ(site.cluster.fabric.lid(away), wanted);
    EXPECT_EQ(site.cluster.faults(), "");
}

// With adaptive routing on, a switch's plain LFT reads as invalid until it is written.
TEST(AdaptiveRouting, EveryBlockOfSuchASwitchIsWritten) {
    enum class Invalid { empty, zeros, rubbish, refused };
    constexpr std::size_t status_byte = 5, payload_byte = 64;
    for (const Invalid kind : {Invalid::empty, Invalid::zeros, Invalid::rubbish, Invalid::refused}) {
        SCOPED_TRACE(static_cast<int>(kind));
        Restarted site("fattree2 4 2 2");
        // So that the second block holds no route, and reads just as it is wanted.
        site.cluster.fabric.edit(site.hosts.back().node).ports[PortNum{1}].info.lid = Lid{130};
        site.restart(false);
        ASSERT_TRUE(site.cluster.settle());

        std::set<std::uint32_t> written;
        site.cluster.fabric.rewrite_replies(site.cluster.node("spine0001"), [&](const wire::Smp& request, auto& reply) {
            if (request.header.attribute != wire::LftBlock::id) return;
            if (request.header.method == wire::Method::set) written.insert(request.header.modifier);
            if (written.contains(request.header.modifier)) return;
            if (kind == Invalid::refused) reply[status_byte] = 0x1C;
            std::fill_n(&reply[payload_byte], 64, kind == Invalid::empty ? 0xFF : kind == Invalid::zeros ? 0 : 0xA5);
        });
        site.restart(false);
        ASSERT_TRUE(site.cluster.settle());
        EXPECT_THAT(written, testing::ElementsAre(0, 1, 2));
        EXPECT_EQ(site.cluster.faults(), "");
    }
}

TEST(TrueCauses, ALinkThatChangesWhileTheTopIsRaisedIsNoLossOfTables) {
    for (Duration moment = 0us; moment < 600us; moment += 20us) {
        Restarted site("fattree2 2 3 1");
        site.cluster.fabric.set_guid(site.hosts[1].node, Guid{0x7700});
        site.cluster.fabric.reboot(site.hosts[1].node, 1ms);
        site.cluster.loop.run_for(3ms + moment);
        site.cluster.fabric.cut(site.hosts[4]);
        ASSERT_TRUE(site.cluster.settle());
        EXPECT_EQ(site.station.log.count("switch leaf"), 0U) << site.station.log.text();
    }
}

TEST(TrueCauses, AStraySetIsToldFromARestart) {
    Restarted site("fattree2 2 3 1");
    Lid& top = site.cluster.fabric.edit(site.cluster.node("leaf0001")).switch_info.lft_top;
    top = Lid{3};
    site.cluster.loop.run_for(11s);
    EXPECT_EQ(site.station.log.count("leaf0001 holds another LID, SM LID or LinearFDBTop"), 1U);
    EXPECT_EQ(site.station.log.count("lost its tables"), 0U);
    top = Lid{};
    site.cluster.loop.run_for(11s);
    EXPECT_EQ(site.station.log.count("leaf0001 lost its tables"), 1U);
    EXPECT_EQ(site.cluster.faults(), "");
}

}  // namespace
}  // namespace weft
