// A manager with no partitions file, on a fabric that had one.
#include "config/partitions/policy.hpp"
#include "sm/steps/pkey_tables.hpp"

namespace weft::test {
namespace {

constexpr const char* tenants_file =
    "Default=0x7fff : ALL=limited, SELF=full, <5>=full;\n"
    "red=0x10, defmember=full : <1>, <2>;\n"
    "blue=0x20, indx0 : <3>=full, <4>=limited;\n";

class Kept : public testing::Test {
protected:
    void partition(const std::string& text = tenants_file, const char* options = "# none") {
        site.write(options_path, options);
        site.write(partitions_path, text);
        site.bring_up();
        applied = site.station().config.partitions;
        site.kill(site.station());
    }
    // On this host, with an empty cache folder but for the policy that was last applied.
    void start_without_file(std::size_t host, std::shared_ptr<const PartitionPolicy> last = nullptr) {
        Config config;
        config.enforcement = site.stations.empty() ? Enforcement::both : site.station().config.enforcement;
        config.last_partitions = std::move(last);
        heir = &site.start(config, site.host(host));
        calm_down();
    }
    void calm_down() {
        site.loop.run_for(15s);
        ASSERT_TRUE(site.settle()) << heir->log.text();
    }
    std::vector<std::string> all_tables() {
        std::vector<std::string> tables;
        for (const NodeId node : site.topology().nodes())
            for (const sim::DevicePort& port : site.fabric[node].ports) tables.push_back(shown(port.pkeys));
        return tables;
    }
    void power_cycle() {
        for (const NodeId node : site.topology().nodes()) site.fabric.reboot(node);
        site.loop.run_for(1s);
    }
    void TearDown() override { EXPECT_THAT(site.fabric.refusals(), testing::IsEmpty()); }

    Managed site{"fattree2 3 2 2"};
    std::shared_ptr<const PartitionPolicy> applied;
    Station* heir = nullptr;
};

TEST_F(Kept, ARestartLeavesEveryTableAsItIsAndSaysSo) {
    partition();
    const auto before = all_tables();
    start_without_file(0);
    EXPECT_EQ(all_tables(), before);
    EXPECT_EQ(heir->log.count("W5132"), 1) << heir->log.text();
}

TEST_F(Kept, AStandbysOpenFileOpensNothingUntilItIsEdited) {
    site.write(options_path, "sm_priority 5");
    site.write(partitions_path, tenants_file);
    site.bring_up();
    const std::string open = "Default=0x7fff, ipoib : ALL=full;\n";
    heir = &site.start(configured("", {{partitions_path, open}}), site.host(5));
    calm_down();
    const auto before = all_tables();
    site.kill(site.station());
    calm_down();
    EXPECT_EQ(all_tables(), before);
    EXPECT_EQ(heir->log.count("W5148"), 1) << heir->log.text();

    const auto reload_with = [&](const std::string& flags, const std::string& text) {
        heir->manager().reconfigure(std::make_shared<const Config>(configured(flags, {{partitions_path, text}})));
        calm_down();
    };
    reload_with("-s 20", open);
    EXPECT_EQ(all_tables(), before);
    EXPECT_EQ(heir->status().troubles.size(), 1U);
    reload_with("", open + "# end\n");
    EXPECT_EQ(heir->status().troubles.size(), 0U);
    EXPECT_EQ(table_of(site, 1), "ffff");
    EXPECT_TRUE(site.talk(2, 3, 0x7FFF));
}

TEST_F(Kept, AStandbyMakesOnlyItsOwnPortAFullMember) {
    partition();
    start_without_file(1);
    EXPECT_EQ(table_of(site, 1), "ffff 8010");
    EXPECT_EQ(table_in_front_of(site, 1), "ffff 8010");
    EXPECT_EQ(table_of(site, 2), "7fff 8010");
    EXPECT_FALSE(site.talk(2, 3, 0x7FFF));
}

TEST_F(Kept, AKeyInALaterBlockShowsAPartitionWhereNoSwitchEnforces) {
    partition("Default=0x7fff : ALL=full;", "part_enforce off");
    for (const std::size_t host : {1, 2}) {
        stored_keys(site, site.host(host)).resize(71);
        stored_keys(site, site.host(host))[70] = Pkey{0x8010};
    }
    const auto before = all_tables();
    start_without_file(0);
    EXPECT_EQ(all_tables(), before);
    EXPECT_EQ(heir->log.count("W5132"), 1);
}

TEST_F(Kept, SoAreMoreKeysThanASwitchPortHolds) {
    std::string text = "red=0x100, indx0 : <1>=full, <2>=full;\n";
    for (int key = 1; key < 50; ++key) text += fmt::format("p{0}={0} : <1>=full, <2>=full;\n", key);
    partition(text);
    const auto before = all_tables();
    start_without_file(0);
    EXPECT_EQ(all_tables(), before);
    EXPECT_TRUE(site.talk(1, 2, 0x100));
}

TEST_F(Kept, AHostThatRebootsGetsBackWhatItHad) {
    partition();
    const auto before = all_tables();
    site.fabric.reboot(site.host(3).node);  // while no manager runs: its switch port knows
    site.loop.run_for(1s);
    start_without_file(0);
    EXPECT_EQ(all_tables(), before);

    site.fabric.reboot(site.host(4).node);
    site.fabric.reboot(site.fabric[site.host(4)].cable.node);  // now only the manager knows
    calm_down();
    EXPECT_EQ(all_tables(), before);
    EXPECT_TRUE(site.talk(3, 4, 0x20));
}

TEST_F(Kept, AHostThatWasSilentAtTheStartKeepsItsKeys) {
    partition();
    const auto before = all_tables();
    site.fabric.silence(site.host(2).node);
    heir = &site.start({}, site.host(0));
    site.loop.run_for(10s);
    site.fabric.silence(site.host(2).node, false);
    site.loop.run_for(60s);
    ASSERT_TRUE(heir->status().snapshot->topology->find_end_port(site.fabric[site.host(2)].guid));
    EXPECT_EQ(all_tables(), before);
}

TEST_F(Kept, ANewHostIsALimitedMemberAndInheritsNothingFromItsSwitchPort) {
    partition();
    start_without_file(0);
    site.fabric.set_guid(site.host(1).node, Guid{0x77770});
    site.fabric.reboot(site.host(1).node);
    calm_down();
    ASSERT_TRUE(site.fabric[site.host(1)].is_active());
    EXPECT_EQ(table_of(site, 1), "7fff");
    EXPECT_EQ(table_in_front_of(site, 1), "7fff");
}

TEST_F(Kept, AHostKeepsNoMoreThanItsSwitchPortVouchesFor) {
    partition();
    stored_keys(site, site.host(1)) = keys({0xFFFF, 0x8010, 0x8020});
    start_without_file(0);
    EXPECT_EQ(table_of(site, 1), "7fff 8010");
    EXPECT_EQ(table_in_front_of(site, 1), "7fff 8010");
}

TEST_F(Kept, AfterAPowerCycleTheLastPolicyIsAllThatIsLeft) {
    partition();
    const auto before = all_tables();
    power_cycle();
    start_without_file(0, applied);
    EXPECT_EQ(all_tables(), before);
    EXPECT_EQ(heir->log.count("W5132"), 1);
}

TEST_F(Kept, AStaleLastPolicyWidensNothing) {
    partition("Default=0x7fff : ALL=full;\nred=0x10 : ALL_CAS=full;\n");
    const auto stale = applied;
    partition();
    site.fabric.reboot(site.host(4).node);
    site.fabric.reboot(site.fabric[site.host(4)].cable.node);
    site.loop.run_for(1s);
    start_without_file(0, stale);
    EXPECT_EQ(table_of(site, 1), "7fff 8010");
    EXPECT_EQ(table_of(site, 4), "7fff");
}

TEST_F(Kept, ArePublishedWithBroadcastGroupsAndATextThatGivesTheSameKeys) {
    partition();
    const auto before = all_tables();
    start_without_file(0);
    const auto config = heir->status().snapshot->config;
    const Partition* red = partitions_of(*config).find(Pkey{0x10});
    ASSERT_NE(red, nullptr);
    ASSERT_EQ(red->groups.size(), 1);
    EXPECT_EQ(red->groups[0].mgid, broadcast_gid(Pkey{0x10}));

    site.kill(*heir);
    power_cycle();
    partition(partitions_of(*config).text());
    EXPECT_EQ(all_tables(), before);
}

TEST_F(Kept, OneHostCannotCloseAnOpenFabric) {
    stored_keys(site, site.host(1)) = keys({0x7FFF, 0x8010});
    for (int start = 0; start < 2; ++start) {
        start_without_file(0);
        EXPECT_EQ(heir->log.count("W5132"), 0);
        EXPECT_EQ(heir->log.count("W5133"), 1);
        EXPECT_EQ(table_of(site, 1), "7fff 8010");
        EXPECT_EQ(table_of(site, 2), "ffff");
        EXPECT_EQ(partitions_of(*heir->status().snapshot->config).text(), "");
        site.kill(*heir);
    }
}

TEST_F(Kept, AnOpenFabricIsLeftInPeace) {
    partition("Default=0x7fff, ipoib : ALL=full;");
    start_without_file(0, applied);
    EXPECT_EQ(heir->log.count("W513"), 0);
    EXPECT_EQ(site.faults(), "");
}

TEST_F(Kept, AFileThatSaysSoOpensTheFabric) {
    partition();
    start_without_file(0);
    site.write(partitions_path, "Default=0x7fff, ipoib : ALL=full;\n");
    site.kill(*heir);
    site.bring_up();
    EXPECT_EQ(table_of(site, 1), "ffff");
    EXPECT_EQ(site.faults(), "");
}

}  // namespace
}  // namespace weft::test
