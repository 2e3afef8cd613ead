#include "sm/steps/pkey_tables.hpp"
#include "sm/steps/pkeys/pkey_table.hpp"

namespace weft::test {
namespace {

constexpr const char* tree = "fattree2 3 2 2";
constexpr const char* two_tenants = "red=0x10, defmember=full : <1>, <2>;\nblue=0x20, defmember=full : <3>, <4>;\n";

TEST(PkeyLayout, AKeyThatStaysKeepsItsPlace) {
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({0xFFFF, 1, 2}), {keys({0x8002, 3, 0x7FFF})}, 8, true).table),
              "7fff 0 8002 3");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({0xFFFF, 1, 2}), {keys({2, 3, 0xFFFF})}, 3, true).table), "ffff 3 2");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({5, 5, 0, 0xFFFF}), {keys({5, 6, 0xFFFF})}, 8, true).table), "5 0 6 ffff");
}

TEST(PkeyLayout, IndexZeroIsTakenOnlyWhereNoLiveKeyMoves) {
    const Entitlement wanted{keys({7, 0xFFFF}), Pkey{7}};
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({0xFFFF}), wanted, 8, false).table), "7 ffff");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({6, 0xFFFF}), wanted, 8, true).table), "7 ffff");
    const sm::PkeyLayout waiting = sm::lay_out_pkeys(keys({0xFFFF}), wanted, 8, true);
    EXPECT_EQ(shown(waiting.table), "ffff 7");
    EXPECT_TRUE(waiting.first_is_misplaced);
}

TEST(PkeyLayout, TheDefaultKeyReturnsToIndexZeroAndALiveOneStaysWhereItIsToo) {
    const Entitlement wanted{keys({9, 0xFFFF})};
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({7, 0xFFFF}), wanted, 8, true).table), "ffff ffff 9");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({0xFFFF, 0xFFFF, 9}), wanted, 8, true).table), "ffff ffff 9");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({0xFFFF, 0xFFFF, 9}), wanted, 8, false).table), "ffff 0 9");
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({9, 0xFFFF}), wanted, 8, false).table), "ffff 9") << "indx0 was taken off";
    EXPECT_EQ(shown(sm::lay_out_pkeys(keys({7, 0xFFFF}), wanted, 2, true).table), "9 ffff") << "no room for a copy";
}

TEST(PkeyLayout, AFullTableStillHoldsTheDefaultPartition) {
    const sm::PkeyLayout layout = sm::lay_out_pkeys(keys({1, 2}), {keys({1, 2, 3, 0x7FFF})}, 2, true);
    EXPECT_EQ(shown(layout.table), "1 7fff");
    EXPECT_EQ(shown(layout.left_out), "2 3");
}

void expect_isolation(Managed& site) {
    EXPECT_TRUE(site.talk(1, 2, 0x10));
    EXPECT_TRUE(site.talk(3, 4, 0x20));
    for (const std::uint16_t partition : {0x10, 0x20, 0x7FFF}) EXPECT_FALSE(site.talk(1, 3, partition)) << partition;
}

TEST(Isolation, HoldsBeforeDuringAndAfterARefusedReload) {
    Managed site(tree, {.leftovers = true, .leftover_pkeys = true});
    site.write(partitions_path, two_tenants);
    site.bring_up();
    expect_isolation(site);

    const std::uint64_t sets = site.fabric.statistics().sets;
    site.write(partitions_path, std::string(two_tenants) + "bad=0x20 : host1=full;");
    EXPECT_EQ(site.begin_reload(), Reloader::Outcome::refused);
    for (int step = 0; step < 20; ++step) {
        expect_isolation(site);
        site.loop.run_for(500us);
    }
    site.expect_calm();
    expect_isolation(site);
    EXPECT_EQ(site.fabric.statistics().sets, sets);
    EXPECT_EQ(site.logged("partitions.conf:3:12: 'host1' is not a port GUID"), 1);
}

TEST(Isolation, OnlyALimitedMembersMulticastIsDroppedWithoutAWarning) {
    for (const char* options : {"part_enforce both\n", "part_enforce off\n"}) {
        Managed site(tree);
        site.write(options_path, options);
        site.write(partitions_path, "red=0x10 : <0>=limited, <1>=limited;\nblue=0x20 : <1>=full;\n");
        site.bring_up();
        const PortRef edge = site.fabric[site.host(0)].cable;
        const auto warnings_after_multicast = [&](std::uint16_t partition) {
            sim::Device& leaf = site.fabric.edit(edge.node);
            leaf.switch_info.mft_top = first_multicast_lid;
            leaf.mft[0].masks[0] = 1U << edge.port.value();
            const std::uint64_t traps = site.fabric.statistics().traps;
            site.fabric.send_data({site.host(1), first_multicast_lid, Sl{}, Pkey{partition}});
            site.loop.run_for(1s);
            EXPECT_EQ(site.fabric.statistics().traps, traps + 1) << options;
            return site.logged("W1163");
        };
        EXPECT_EQ(warnings_after_multicast(0x10), 0U) << options;
        EXPECT_EQ(warnings_after_multicast(0x20), 1U) << options;
        EXPECT_EQ(site.logged("to the group with MLID 0xc000"), 1U) << options;
    }
}

TEST(Isolation, NoPortIsActiveBeforeItHasItsKeys) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.bring_up();
    site.fabric.reboot(site.host(1).node);
    site.fabric.reboot(site.host(3).node);
    for (const Instant end = site.loop.now() + 70ms; site.loop.now() < end; site.loop.run_for(10us))
        ASSERT_FALSE(site.fabric[site.host(1)].is_active() &&
                     site.fabric[site.host(1)].pkey_index(Pkey{0x10}) == std::nullopt);
    site.expect_calm();
    expect_isolation(site);
}

TEST(Isolation, TheSwitchStopsAHostThatKeepsAKeyItHasLost) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.bring_up();
    site.fabric.silence(site.host(1).node);
    site.write(partitions_path, "red=0x10 : <2>=full;");
    site.begin_reload();
    site.loop.run_for(10s);
    ASSERT_TRUE(site.fabric[site.host(1)].pkey_index(Pkey{0x10}));
    EXPECT_FALSE(site.talk(1, 2, 0x10));
    EXPECT_FALSE(site.talk(2, 1, 0x10));

    site.fabric.silence(site.host(1).node, false);
    site.loop.run_for(60s);
    EXPECT_EQ(shown(site.fabric[site.host(1)].pkeys), "7fff");
}

TEST(Isolation, AFirstPolicyClearsKeysThatAnOpenFabricNeverLookedAt) {
    Managed site(tree);
    auto& table = site.fabric.edit(site.host(1).node).ports[PortNum{1}].pkeys;
    table.resize(101);
    table[100] = Pkey{0x8020};
    site.bring_up();
    site.write(partitions_path, two_tenants);
    site.reload();
    EXPECT_EQ(shown(site.fabric[site.host(1)].pkeys), "7fff 8010");
}

TEST(Reload, MovingAHostSendsOnlyItsTwoBlocks) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.bring_up();
    site.write(partitions_path, "red=0x10, defmember=full : <1>;\nblue=0x20, defmember=full : <2>, <3>, <4>;\n");
    EXPECT_EQ(site.reload(), 2);
    EXPECT_TRUE(site.talk(2, 3, 0x20));
    EXPECT_FALSE(site.talk(1, 2, 0x10));
    EXPECT_EQ(site.logged("red (0x0010): 1 port loses full membership"), 1);
    EXPECT_EQ(site.begin_reload(), Reloader::Outcome::same);
}

TEST(Reload, RemovingThePartitionAtIndexZeroGivesThatPlaceToTheDefaultKey) {
    Managed site(tree);
    site.write(partitions_path, "Default=0x7fff : ALL=full;\nred=0x10, indx0 : <1>=full, <2>=full;\n");
    site.bring_up();
    EXPECT_EQ(table_of(site, 1), "8010 ffff");
    site.write(partitions_path, "Default=0x7fff : ALL=full;\n");
    site.reload();
    EXPECT_EQ(table_of(site, 1), "ffff ffff");
    EXPECT_TRUE(site.talk(1, 3, 0x7FFF));
}

TEST(Reload, TurnsEnforcementOnInFrontOfASilentHost) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.write(options_path, "part_enforce off");
    site.bring_up();
    site.fabric.silence(site.host(1).node);
    site.write(partitions_path, "red=0x10 : <2>=full;");
    site.write(options_path, "part_enforce both");
    site.begin_reload();
    site.loop.run_for(10s);
    EXPECT_FALSE(site.talk(1, 2, 0x10));
}

TEST(Reload, ARestartWritesNoKeys) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.bring_up();
    std::size_t writes = 0;
    for (const NodeId node : site.topology().nodes())
        site.fabric.rewrite_replies(node, [&](const wire::Smp& request, auto&) {
            writes += request.header.method == wire::Method::set && request.header.attribute == wire::PkeyBlock::id;
        });
    site.bring_up();
    EXPECT_EQ(writes, 0);
}

TEST(Reload, ChangesPortSettings) {
    Managed site(tree);
    site.write(partitions_path, two_tenants);
    site.bring_up();
    const wire::PortInfo& edge = site.fabric[site.fabric[site.host(1)].cable].info;
    EXPECT_TRUE(edge.enforce_inbound && edge.enforce_outbound);
    site.write(options_path,
               "part_enforce out\nforce_link_width 2\nforce_link_speed 3\nforce_link_speed_ext "
               "1\nleaf_head_of_queue_lifetime 12");
    site.reload();
    EXPECT_EQ(std::tuple(edge.enforce_inbound, edge.enforce_outbound, edge.widths_enabled, edge.speeds_enabled,
                         edge.extended_speeds_enabled, edge.head_of_queue_life),
              std::tuple(false, true, 2, 3, 1, 12));
    site.write(options_path, "part_enforce out\nforce_link_width 15\nleaf_head_of_queue_lifetime 12");
    site.reload();
    EXPECT_EQ(edge.widths_enabled, edge.widths_supported);
    site.write(options_path, "part_enforce out\nforce_link_width 15\nleaf_head_of_queue_lifetime 12 # the same");
    EXPECT_EQ(site.reload(), 0);
}

TEST(Partitions, ATableThatIsTooSmallIsReportedByPort) {
    Managed site(tree);
    site.fabric.edit(site.host(1).node).node_info.partition_capacity = 2;
    std::string text = "a=1 : <1>=full, <2>=full; b=2 : <1>;";
    for (int key = 3; key < 40; ++key) text += fmt::format("p{0}={0} : <2>;", key);
    site.write(partitions_path, text);
    site.bring_up();
    const auto name = [&](std::size_t host) { return site.topology().name(site.topology()[site.host(host)].end_port); };
    EXPECT_EQ(site.logged(name(1) + " has room for 2 P_Keys and needs 1 more. Left out: b (0x0002)."), 1)
        << site.station().log.text();
    EXPECT_EQ(site.logged("The switch port of " + name(2) + " has room for 32 P_Keys and needs 7 more"), 1);
    EXPECT_TRUE(site.talk(1, 2, 1));
}

TEST(Partitions, EntriesThatNameNoPortAreReported) {
    Managed site(tree);
    site.write(partitions_path, fmt::format("a=1 : 0x99,\n{};", site.topology()[site.host(1).node].guid));
    site.bring_up();
    EXPECT_EQ(site.logged("1 port is not in the fabric: 0x0000000000000099 (line 1)"), 1);
    EXPECT_EQ(site.logged("is the node GUID of"), 1);
}

}  // namespace
}  // namespace weft::test
