// Which policy is in force when the files of two peers differ, and what comes of orders that they took apart.
#include "config/qos/policy.hpp"
#include "config/portable_policy.hpp"
#include "replica/pair.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;

TEST_F(Pair, InstallsTheLastPolicyAtATakeoverUntilTheNewMasterIsReloaded) {
    start_both(with_tenant(5));
    ASSERT_EQ(reload_with(first, with_tenant(3)), "done\n\n");
    calm_down();
    for (const Station* station : {&first, &second})
        EXPECT_THAT(troubles_of(*station), AllOf(HasSubstr("W2510"), HasSubstr("partition_config_file")));
    // A standby's reload is no order to the fabric, now or later.
    EXPECT_THAT(reload_with(second, with_tenant(5)), StartsWith("done"));

    Cluster::kill(first);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5) || !is_tenant(3); }, 10s));
    ASSERT_TRUE(second.status().subnet_is_up);
    start(second);
    EXPECT_FALSE(is_tenant(5));
    EXPECT_THAT(troubles_of(second), HasSubstr("W2510"));

    EXPECT_THAT(reload(cluster, second, second.config), StartsWith("done"));
    EXPECT_TRUE(is_tenant(5));
    EXPECT_FALSE(is_tenant(3));
    EXPECT_THAT(troubles_of(second), Not(HasSubstr("W2510")));
}

TEST_F(Pair, SeesByItselfThatTheFilesAgreeAgain) {
    start_both(with_tenant(5));
    ASSERT_THAT(reload_with(first, with_tenant(3)), StartsWith("done"));
    calm_down();
    give_files(second, with_tenant(3));
    calm_down();
    EXPECT_EQ(troubles_of(first) + troubles_of(second), "");
}

TEST_F(Pair, TakesFilesThatWereEditedWhileBothWereStopped) {
    start_both(with_tenant(5));
    Cluster::kill(first);
    Cluster::kill(second);
    start_both(with_tenant(3));
    EXPECT_TRUE(is_tenant(3));
    EXPECT_FALSE(is_tenant(5));
    EXPECT_EQ(troubles_of(first) + troubles_of(second), "");
}

TEST_F(Pair, GivesTheStandbyANewMKey) {
    start_both({.m_key = 0x11, .m_key_protection = 2});
    ASSERT_THAT(reload_with(first, {.m_key = 0x22, .m_key_protection = 2}), StartsWith("done"));
    kill_first();
    EXPECT_EQ(cluster.fabric[cluster.host(3)].info.m_key, 0x22U);
    EXPECT_EQ(cluster.faults(), "");
    EXPECT_THAT(troubles_of(second), AllOf(HasSubstr("m_key"), Not(HasSubstr("0x22"))));
}

TEST_F(Pair, LetsAManagerWithOlderStateLeadOnlyOnceItHasCaughtUp) {
    start_both(with_tenant(5));
    kill_first();
    ASSERT_THAT(reload_with(second, with_tenant({})), StartsWith("done"));
    ASSERT_THAT(order(cluster, second, &Manager::order_drain, drain_of("leaf0001", 3)), StartsWith("done"));
    split_network();
    start(first);
    EXPECT_EQ(first.status().all_smps.sets, 0U);
    EXPECT_TRUE(second.is_master());

    cluster.network.blocked.clear();
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5) || routes_through("leaf0001", 3) > 0; }, 10s));
    EXPECT_TRUE(first.status().subnet_is_up);
}

TEST_F(Pair, CatchesUpWhenBothStartAtOnce) {
    start_both(with_tenant(5));
    kill_first();
    ASSERT_THAT(reload_with(second, with_tenant({})), StartsWith("done"));
    cluster.restart(second);
    cluster.restart(first);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 10s));
    EXPECT_TRUE(first.status().subnet_is_up);
}

TEST_F(Pair, KeepsTheOrdersThatEachTookWhileApart) {
    start_both(with_tenant(5));
    ASSERT_THAT(order(cluster, first, &Manager::order_drain, drain_of("leaf0001", 3)), StartsWith("done"));
    Cluster::kill(second);
    ASSERT_THAT(order(cluster, first, &Manager::order_undrain, drain_of("leaf0001", 3)), StartsWith("done"));
    ASSERT_THAT(order(cluster, first, &Manager::order_drain, drain_of("leaf0002", 3)), StartsWith("done"));
    Cluster::kill(first);
    start(second);
    ASSERT_THAT(order(cluster, second, &Manager::order_drain, drain_of("leaf0003", 3)), StartsWith("done"));
    start(first);
    for (const Station* station : {&first, &second}) {
        EXPECT_THAT(station->status().drains, UnorderedElementsAre(drain_of("leaf0002", 3), drain_of("leaf0003", 3)));
        EXPECT_EQ(troubles_of(*station), "");
    }
}

TEST_F(Pair, KeepsTheMastersPolicyIfEachWasReloadedApartAndSaysSoUntilTheNextReload) {
    start_both(with_tenant(5));
    Cluster::kill(second);
    ASSERT_THAT(reload_with(first, with_tenant({})), StartsWith("done"));
    Cluster::kill(first);
    start(second);
    ASSERT_THAT(reload_with(second, with_tenant(3)), StartsWith("done"));
    start(first);
    start(first);
    EXPECT_TRUE(is_tenant(3));
    for (const Station* station : {&first, &second})
        EXPECT_THAT(troubles_of(*station), AllOf(HasSubstr("W2508"), HasSubstr("partition_config_file")));
    ASSERT_THAT(reload_with(first, with_tenant(3)), StartsWith("done"));
    calm_down();
    EXPECT_EQ(troubles_of(first) + troubles_of(second), "");
}

TEST_F(Pair, WithholdsAKeyThatTheFabricLacksWhileItCannotAskItsPeer) {
    start_both(with_tenant(5));
    Cluster::kill(second);
    ASSERT_THAT(reload_with(first, with_tenant({})), StartsWith("done"));
    Cluster::kill(first);
    cluster.restart(second);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 10s));
    ASSERT_TRUE(second.status().subnet_is_up);
    cluster.fabric.reboot(cluster.host(5).node);
    start(second);
    EXPECT_FALSE(is_tenant(5));
    EXPECT_TRUE(is_tenant(1));
    EXPECT_THAT(troubles_of(second), AllOf(HasSubstr("W2515"), HasSubstr("0x8010 of node00005")));

    cluster.restart(first);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 10s));
    EXPECT_THAT(troubles_of(first), AllOf(Not(HasSubstr("W2515")), HasSubstr("W2510")));
}

TEST_F(Pair, WithholdsAKeyThatAVirtualPortLacks) {
    const PortRef at = cluster.host(3);
    const Guid machine{0xA1};
    cluster.fabric.add_virtual_port(at, 1, {machine});
    const auto has_key = [&] {
        return std::ranges::count(cluster.fabric[at].virtualization.ports.at(1).pkeys, Pkey{0x8020}) > 0;
    };
    const auto change = [&](Station& master, const TenantRequest& request) {
        master.manager().order_tenant(request, [](const OrderOutcome&, const TenantEffect&) {});
        calm_down();
    };
    for (Config config : {Config{}, with_tenant(5)}) {
        config.virtual_ports.mode = VirtualPortOptions::manage;
        cluster.network.blocked.clear();
        start_both(config);
        TenantRequest addition{.verb = TenantRequest::Verb::create, .name = "red", .pkey = Pkey{0x20}};
        if (config.partitions) addition = {.verb = TenantRequest::Verb::change, .name = "red"};
        addition.added = {{machine, {}}};
        change(first, addition);
        ASSERT_TRUE(has_key());
        split_network();
        change(first, {.verb = TenantRequest::Verb::change, .name = "red", .removed = {machine}});
        ASSERT_FALSE(has_key());
        kill_first();
        EXPECT_FALSE(has_key());
        EXPECT_THAT(cluster.fabric[cluster.fabric[at].cable].pkeys, Not(testing::Contains(Pkey{0x8020})));
        EXPECT_THAT(troubles_of(second), HasSubstr("0x8020 of 0x00000000000000a1"));
        change(second, {.verb = TenantRequest::Verb::change, .name = "red", .added = {{machine, {}}}});
        EXPECT_TRUE(has_key());
    }
}

TEST_F(Pair, GivesWithheldKeysAtAReload) {
    start_both(with_tenant(5));
    split_network();
    ASSERT_THAT(reload_with(first, with_tenant({})), StartsWith("done"));
    kill_first();
    EXPECT_FALSE(is_tenant(5));
    EXPECT_THAT(reload(cluster, second, second.config), StartsWith("done"));
    EXPECT_TRUE(is_tenant(5));
    EXPECT_THAT(troubles_of(second), Not(HasSubstr("W2515")));
}

TEST_F(Pair, KeepsWithholdingIfThePeerHasLostItsFolder) {
    start_both(with_tenant(5));
    split_network();
    ASSERT_THAT(reload_with(first, with_tenant({})), StartsWith("done"));
    kill_first();
    cluster.network.blocked.clear();
    first.storage = std::make_unique<SlowDisk>(cluster.loop, first, 5ms);
    start(first);
    start(first);
    EXPECT_FALSE(is_tenant(5));
    EXPECT_THAT(troubles_of(first), HasSubstr("W2515"));
}

TEST_F(Pair, DoesNotTrustWhatItKnewBeforeItLostBothItsLinks) {
    start_both(with_tenant(5));
    split_network();
    cluster.fabric.cut(second.at);
    ASSERT_THAT(reload_with(first, with_tenant({})), StartsWith("done"));
    cluster.loop.run_for(10s);
    Cluster::kill(first);
    cluster.fabric.restore(second.at);
    EXPECT_FALSE(cluster.loop.run_until([&] { return is_tenant(5); }, 10s));
    EXPECT_THAT(troubles_of(second), HasSubstr("W2515"));
}

TEST_F(Pair, ReportsAStandbyThatHasLostItsLinkOrWhoseFilesWereEdited) {
    start_both(with_tenant(5));
    give_files(second, with_tenant(3));
    calm_down();
    EXPECT_THAT(troubles_of(first), HasSubstr("W2510"));
    cluster.fabric.cut(second.at);
    cluster.loop.run_for(10s);
    EXPECT_THAT(troubles_of(first), HasSubstr("W2517"));
    EXPECT_FALSE(first.status().peers.at(0).is_in_step);
}

TEST_F(Pair, HasNoDoubtIfItWasInStepOrNobodyElseHasLed) {
    start_both(with_tenant(5));
    kill_first();
    start(second);
    EXPECT_THAT(second.log.text(), Not(HasSubstr("W2515")));
}

TEST(PortablePolicy, CarriesWhatIsTheFabricsAndLeavesWhatIsAManagersOwn) {
    const Config master = configured("-Q -R updn,no_fallback -a /roots -p 9 -t 50",
                                     {{options_path, "sm_key 7\nqos_max_vls 4\nnode_name_map_name /names\n"},
                                      {partitions_path, "Default=0x7fff : ALL=limited;\nkeyless : 0x11;\n"},
                                      {qos_path, "qos-ulps\ndefault : 2\nend-qos-ulps\n"},
                                      {"/roots", "0x21\n"},
                                      {"/names", "0x21 \"top\"\n"}});
    const Config own = configured("-p 2 -l 1 -u /hosts", {{"/hosts", "0x11\n"}});
    const auto inherited = with_policy(own, portable_policy_of(master));
    ASSERT_TRUE(inherited) << to_string(inherited.error());
    EXPECT_THAT(differences(portable_policy_of(*inherited), portable_policy_of(master)), ElementsAre("lmc"));
    EXPECT_EQ(inherited->partitions->text(), master.partitions->text());
    EXPECT_NE(inherited->qos_policy, nullptr);
    EXPECT_EQ(inherited->node_names, master.node_names);
    EXPECT_EQ(inherited->routing.roots.entries.size(), 1U);
    EXPECT_THAT(inherited->routing.compute_nodes.entries, IsEmpty());
    EXPECT_EQ(std::tuple(inherited->priority, inherited->timeout, inherited->sm_key), std::tuple(2, own.timeout, 7U));
}

TEST(PortablePolicy, DoesNotDifferByCommentsBlanksOrPaths) {
    const Config one = configured("", {{partitions_path, "Default=0x7fff : ALL=limited;\n"}});
    const Config other = configured("-P /p", {{"/p", "# copied\r\n\r\nDefault=0x7fff  :\tALL=limited;"}});
    EXPECT_THAT(differences(portable_policy_of(one), portable_policy_of(other)), IsEmpty());
}

TEST(PeerOption, AddsUpAndNeedsAnAddressAndAToken) {
    const std::string own = "--listen 127.0.0.1:1 --token_file /t";
    const Files two_lines{{options_path, "api_peer http://a:1\napi_peer HTTPS://b:2/\n"}};
    EXPECT_THAT(configured(own, two_lines).api.peers, ElementsAre("http://a:1", "https://b:2"));
    EXPECT_THAT(configured(own + " --peer http://c:3 --peer http://d:4", two_lines).api.peers,
                ElementsAre("http://c:3", "http://d:4"));
    EXPECT_THAT(messages("--peer http://c:3"), AllOf(StartsWith("refused"), HasSubstr("E5060")));
    EXPECT_THAT(messages(own + " --peer c:3"), AllOf(StartsWith("refused"), HasSubstr("http://")));
}

}  // namespace
}  // namespace weft::test
