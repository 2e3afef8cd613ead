#include "sm/orders/site.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Audit : public Site {
protected:
    // Without a top, a switch forwards by its whole MFT.
    [[nodiscard]] Config every_table(const std::string& flags) const {
        Config config = with_tenant(3, flags);
        config.use_mft_top = false;
        return config;
    }

    // All that a manager writes to a node.
    [[nodiscard]] auto tables_of(NodeId node) const {
        const sim::Device& device = cluster.fabric[node];
        std::vector<std::tuple<wire::PortInfo, std::vector<Pkey>, std::vector<wire::VlArbitrationBlock>>> ports;
        for (const sim::DevicePort& port : device.ports) {
            std::vector<Pkey> keys = port.pkeys;
            keys.resize(128);
            ports.emplace_back(port.info, keys, port.arbitration);
        }
        return std::tuple(ports, device.lft, device.multicast_ports(first_multicast_lid), device.switch_info,
                          device.sl2vl(PortNum{1}, PortNum{device.is_switch() ? 3 : 1}));
    }

    // Each spoils one table, and is undone before the next.
    void spoil_each_table(const Station& station, const std::function<void(const std::string&)>& mend) {
        const NodeId leaf = cluster.node("leaf0002"), host = cluster.host(5).node;
        const Lid lid = cluster.fabric.lid(cluster.host(1));
        const auto plant_key = [](sim::DevicePort& port, std::size_t index) {
            port.pkeys.resize(std::max(port.pkeys.size(), index + 1));
            port.pkeys[index] = Pkey{0x8010};
        };
        const PortNum one{1}, two{2}, three{3};
        const std::tuple<const char*, NodeId, std::function<void(sim::Device&)>> strays[] = {
            {"LFT", leaf, [&](sim::Device& it) { it.lft[lid.value()] = no_port; }},
            {"SwitchInfo", leaf, [](sim::Device& it) { it.switch_info.lft_top = Lid{1}; }},
            {"SwitchInfo", leaf, [](sim::Device& it) { it.switch_info.lifetime = 3; }},
            {"SwitchInfo", leaf,
             [](sim::Device& it) {
                 it.switch_info.lifetime = 3;
                 it.mft[0].masks[0] ^= 2;
             }},
            {"MFT", leaf, [](sim::Device& it) { it.mft[0].masks[0] ^= 2; }},
            {"P_Key table of port 1", host, [&](sim::Device& it) { plant_key(it.ports[one], 1); }},
            {"P_Key table of port 1", host, [&](sim::Device& it) { plant_key(it.ports[one], 100); }},
            {"P_Key table of port 2", leaf, [&](sim::Device& it) { plant_key(it.ports[two], 3); }},
            {"PortInfo of port 2", leaf, [&](sim::Device& it) { it.ports[two].info.enforce_inbound = false; }},
            {"PortInfo of port 1", host, [&](sim::Device& it) { it.ports[one].info.subnet_prefix = 5; }},
            {"SL2VL table of port 3", leaf, [&](sim::Device& it) { it.set_sl2vl(one, three, {}); }},
            {"VL arbitration table of port 1", host, [&](sim::Device& it) { it.ports[one].arbitration[0] = {}; }}};
        for (const auto& [table, node, spoil] : strays) {
            const auto before = tables_of(node);
            spoil(cluster.fabric.edit(node));
            ASSERT_FALSE(tables_of(node) == before) << table;
            mend(table);
            EXPECT_TRUE(tables_of(node) == before) << table << "\n" << station.log.text();
        }
        EXPECT_THAT(cluster.fabric.refusals(), testing::IsEmpty());
    }
};

TEST_F(Audit, OfASweepMendsEveryTableAndNamesIt) {
    const Station& station = bring_up(every_table("-Q -s 0"));
    const std::uint64_t sets = cluster.fabric.statistics().sets;
    EXPECT_EQ(order(cluster, station, &Manager::order_sweep), "done\n\n");
    EXPECT_EQ(cluster.fabric.statistics().sets, sets);
    spoil_each_table(station, [&](const std::string& table) {
        const std::string answer = order(cluster, station, &Manager::order_sweep);
        EXPECT_THAT(answer, StartsWith("done"));
        // Discovery reads SwitchInfo and a host's PortInfo before the audit does.
        if (table == "SwitchInfo" || table == "PortInfo of port 1") return;
        EXPECT_THAT(answer, HasSubstr(table));
    });
}

TEST_F(Audit, InTheBackgroundMendsEveryTableUnasked) {
    const Station& station = bring_up(every_table("-Q"));
    cluster.loop.run_for(1min);
    EXPECT_EQ(station.log.count("W1178"), 0U);
    spoil_each_table(station, [&](const std::string&) { cluster.loop.run_for(40s); });
    EXPECT_EQ(station.log.count("Changed: the LFT of leaf0002 was mended. Routing unchanged, 1 entry moved"), 1U)
        << station.log.text();
}

TEST_F(Audit, InTheBackgroundSendsFewPacketsWhateverTheFabric) {
    Cluster large("fattree3 8");
    large.start();
    large.loop.run_for(15s);
    const std::uint64_t before = large.fabric.statistics().smps;
    large.loop.run_for(100s);
    constexpr unsigned polls_per_sweep = 80 + 208 + 10;
    EXPECT_LT(large.fabric.statistics().smps - before, (10 * polls_per_sweep) + (100 * 31));
}

TEST_F(Audit, TakesNoSettingThatADeviceHidesForAStrayOne) {
    cluster.fabric.rewrite_replies(cluster.host(5).node,
                                   [](const wire::Smp& request, std::vector<std::uint8_t>& reply) {
                                       constexpr std::size_t subnet_timeout_byte = 64 + 51;
                                       if (request.header.attribute == wire::PortInfo::id)
                                           reply.at(subnet_timeout_byte) = 0;
                                   });
    const Station& station = bring_up();
    cluster.loop.run_for(1min);
    EXPECT_EQ(station.log.count("W1178"), 0U) << station.log.text();
}

TEST_F(Audit, OfASweepIsNotDoneWhileAHostIsSilent) {
    const Station& station = bring_up();
    cluster.fabric.silence(cluster.host(5).node);
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep),
                AllOf(StartsWith("E8111"), HasSubstr("E8115 node00005")));
    cluster.loop.run_for(5min);
    cluster.fabric.silence(cluster.host(5).node, false);
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done"));
}

TEST_F(Audit, OfASweepIsNotDoneWhileAHostHasNoLid) {
    // Six switches and eight hosts need one LID more.
    for (const SwitchId id : cluster.topology().switches())
        cluster.fabric.edit(cluster.topology()[id].node).switch_info.lft_capacity = 14;
    const Station& station = bring_up();
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), AllOf(StartsWith("E8111"), HasSubstr("E8119 node")));
}

TEST_F(Audit, OfASweepNamesASwitchThatDoesNotKeepItsTable) {
    const Station& station = bring_up();
    cluster.fabric.rewrite_replies(
        cluster.node("leaf0002"), [](const wire::Smp& request, std::vector<std::uint8_t>& reply) {
            if (request.header.attribute == wire::LftBlock::id && request.header.method == wire::Method::get)
                reply.at(64 + 1) = no_port.value();
        });
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep),
                AllOf(StartsWith("E8111"), HasSubstr("E8117 leaf0002")));
}

TEST_F(Audit, BlamesNobodyForWhatARepairWritesMeanwhile) {
    const Station& station = bring_up();
    for (unsigned round = 0; round < 40; ++round) {
        station.manager().order_sweep([](const OrderOutcome&) {});
        cluster.loop.run_for(150us * round);
        cluster.fabric.cut(cluster.port("leaf0001", 3));
        cluster.loop.run_for(1s);
        cluster.fabric.restore(cluster.port("leaf0001", 3));
        cluster.loop.run_for(70s);
    }
    EXPECT_EQ(station.log.count("W1178"), 0U) << station.log.text();
    EXPECT_EQ(cluster.faults(), "");
}

TEST_F(Audit, ASweepLogsAStrayLidThatItMends) {
    Station& station = bring_up();
    const Lid lid = cluster.fabric.lid(cluster.host(5));
    cluster.fabric.edit(cluster.host(5).node).ports[PortNum{1}].info.lid = Lid{0x333};
    EXPECT_THAT(order(cluster, station, &Manager::order_sweep), StartsWith("done"));
    EXPECT_EQ(cluster.fabric.lid(cluster.host(5)), lid);
    EXPECT_EQ(station.log.count("holds another LID, SM LID or prefix"), 1U) << station.log.text();
}

}  // namespace
}  // namespace weft::test
