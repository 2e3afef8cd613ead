// What a manager makes of its files, given those that it applied before.
#include "config/host_files.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using enum Reloader::Outcome;

// Both for a reload and for a restart, each after the whole text was in force.
void for_every_cut(const char* path, const std::string& whole, const Files& others,
                   const std::function<void(const Config&)>& expect_safe) {
    HostFiles host;
    host.files = others;
    host.files[path] = whole;
    ASSERT_TRUE(host.start()) << host.said();
    expect_safe(host.config());
    for (std::string& text = host.files[path]; !text.empty();) {
        text.pop_back();
        SCOPED_TRACE(text);
        for (const auto& loaded :
             {reload_config(host.config(), {}, {}, reader_of(host.files)), try_load("", host.files)})
            if (loaded) expect_safe(loaded->config);
    }
}

TEST(CutFiles, PartitionsCutAnywhereGrantNothingNew) {
    const std::string whole =
        "Default=0x7fff : ALL=full;\na=0x10, defmember=full :\n 0x12, 0x1=limited;\n# later\nDefault=0x7fff : "
        "ALL=limited;\n";
    for_every_cut(partitions_path, whole, {},
                  [](const Config& config) { EXPECT_EQ(keys_of(config, 1), "0x0010 0x7fff"); });
}

TEST(CutFiles, OptionsCutAnywhereLoseNoKeyAndNoPartition) {
    const std::string whole =
        "partition_config_file /p1\nm_key 0x1234\nm_key_protection_level 2\nsa_key 0x77\nallowed_sm_guids 0x15\n";
    const Files others{
        {"/p1", "a=1 : 0x1;"}, {"/p", "a=1 : ALL=full;"}, {partitions_path, "Default=0x7fff : ALL=full;"}};
    for_every_cut(options_path, whole, others, [](const Config& config) {
        EXPECT_EQ(std::tuple(config.m_key, config.m_key_protection, config.sa_key, config.allowed_managers),
                  std::tuple(0x1234, 2, 0x77, std::vector{Guid{0x15}}));
        EXPECT_EQ(keys_of(config, 1), "0x0001 0x7fff");
    });
}

TEST(CutFiles, ADefinitionWithoutItsEndIsRefusedWithNoHistoryToo) {
    for (const char* text : {"a=1 : 0x1, 0x2", "a=1 :\n 0x1,\n", "a=1 : ALL=f\n", ";"})
        EXPECT_THAT(messages("", {{partitions_path, text}}), AllOf(HasSubstr("refused"), HasSubstr("cut short")))
            << text;
}

TEST(OtherFiles, ThatNoOptionNamesGrantNothingNew) {
    HostFiles host;
    host.files[options_path] = "partition_config_file /site.conf\n";
    host.files["/site.conf"] = "Default=0x7fff : ALL=limited;\n";
    ASSERT_TRUE(host.start());
    host.files[options_path] = "# end";
    host.files[partitions_path] = "Default=0x7fff : ALL=full;\n";
    EXPECT_THAT(messages("", host.files), AllOf(HasSubstr("refused"), HasSubstr("E5147"), HasSubstr("/site.conf")));
    EXPECT_THAT(messages(fmt::format("-P {}", partitions_path), host.files), Not(HasSubstr("E5147")));
    host.files[partitions_path] = "Default=0x7fff, ipoib : ALL=limited;\n";
    EXPECT_THAT(messages("", host.files), Not(HasSubstr("E5147")));
}

TEST(CutFiles, ANewTextThatStopsInALineLosesNoKey) {
    HostFiles host;
    host.files[options_path] = "sm_priority 1\nm_key 0x1234\n";
    ASSERT_TRUE(host.start());
    host.files[options_path] = "sm_priority 2\n# The k";
    EXPECT_EQ(host.reload(), refused);
    EXPECT_THAT(host.said(), AllOf(HasSubstr("E5050"), Not(HasSubstr("1234"))));
    EXPECT_EQ(host.config().priority, 1);
    host.files.erase(options_path);
    EXPECT_FALSE(host.start());
    EXPECT_TRUE(host.start("-g 0x5")) << "another port's manager";
}

TEST(CutFiles, TheRemedyLetsAMeantChangeThrough) {
    HostFiles host;
    host.files = {{options_path, "lmc 0\nm_key 0x1234\n"},
                  {partitions_path, "a=1 : ALL=full;\na=1 : 0x1;\nb=2 : ALL;\n"}};
    ASSERT_TRUE(host.start());
    host.files[partitions_path] = "a=1 : ALL=full;\na=1 : 0x1;\n";
    EXPECT_EQ(host.reload(), changed) << "it only takes away";
    for (const auto& [path, text] : Files{{options_path, "lmc 0\n"}, {partitions_path, "a=1 : ALL=full;\n"}}) {
        host.files[path] = text;
        EXPECT_EQ(host.reload(), refused);
        host.files[path] += "# end\n";
        EXPECT_EQ(host.reload(), changed) << host.said();
    }
    EXPECT_EQ(host.config().m_key, 0);
    EXPECT_EQ(host.keys(1), "0x8001 0x7fff");
}

TEST(ChosenKeys, StayOverRestartsAndAreNeverHandedOn) {
    HostFiles host;
    const auto restart_with = [&](const char* text) {
        host.files[partitions_path] = text;
        EXPECT_TRUE(host.start()) << host.said();
        return host.keys(1).substr(0, 6) + ' ' + host.keys(2).substr(0, 6) + ' ' + host.keys(3).substr(0, 6);
    };
    EXPECT_EQ(restart_with("red : 0x1;\nblue : 0x2;\n: 0x3;"), "0x0001 0x0002 0x0003");
    EXPECT_EQ(host.said(), "");
    EXPECT_EQ(restart_with("blue : 0x2;\n: 0x3;"), "0x7fff 0x0002 0x0003");
    EXPECT_THAT(host.said(), HasSubstr("blue=0x0002"));
    EXPECT_EQ(restart_with("Default : ALL;"), "0x7fff 0x7fff 0x7fff");
    EXPECT_EQ(restart_with("green : 0x1;\nblue : 0x2;"), "0x0004 0x0002 0x7fff");
    EXPECT_EQ(host.reload(), same);

    const Config from_copy = configured("", {{partitions_path, host.config().partitions->text()}});
    EXPECT_EQ(from_copy.partitions->entitlement({Guid{1}}, false).keys[0], Pkey{4});
    EXPECT_EQ(from_copy.partitions->partitions().size(), 3);
}

TEST(ChosenKeys, AreNotTakenAwayByAnEarlierLine) {
    HostFiles host;
    host.files[partitions_path] = "red : 0x1;\nold=2 : 0x2;";
    ASSERT_TRUE(host.start());
    host.files[partitions_path] = "blue=1 : 0x2;\nred : 0x1;";
    EXPECT_EQ(host.reload(), refused);
    host.files[partitions_path] = "red=1 : 0x1;\nnew : 0x2;";
    EXPECT_EQ(host.reload(), changed);
    EXPECT_EQ(host.keys(2), "0x0003 0x7fff");
}

TEST(ChosenKeys, ComeFromTheCacheFolderOfTheManagersOwnPort) {
    HostFiles host;
    host.environment["OSM_CACHE_DIR"] = "/cache/port";
    host.files[partitions_path] = "red : 0x1;\nblue : 0x2;";
    ASSERT_TRUE(host.start());
    host.environment["OSM_CACHE_DIR"] = "/cache";
    host.files[partitions_path] = "blue : 0x2;";
    ASSERT_TRUE(host.start());
    ASSERT_TRUE(host.reloader().amend([](Config& config) { config.cache_folder += "/port"; }));
    host.files[partitions_path] += "\n# edited";
    EXPECT_EQ(host.reload(), changed);
    EXPECT_EQ(host.keys(2), "0x0002 0x7fff");
    EXPECT_EQ(host.config().cache_folder, "/cache/port");
}

TEST(LastPartitions, AreAtHandWithoutAFileAndClosedIfDamaged) {
    HostFiles host;
    host.files["/p"] = "red : 0x1=full;";
    ASSERT_TRUE(host.start("-P /p"));
    const auto last_keys = [&] { return host.config().last_partitions->entitlement({Guid{1}}, false).keys; };
    ASSERT_TRUE(host.start());
    EXPECT_EQ(host.config().partitions, nullptr);
    EXPECT_THAT(last_keys(), testing::ElementsAre(Pkey{0x8001}, Pkey{0x7fff}));
    host.files[applied_partitions_path(host.config())] = "Default : ALL=f";
    ASSERT_TRUE(host.start());
    EXPECT_THAT(last_keys(), testing::ElementsAre(Pkey{0x7fff}));
    EXPECT_THAT(host.said(), HasSubstr("W5141"));
}

TEST(Slips, StopNoStartAndOnlyTheReloadThatBringsThem) {
    HostFiles host;
    host.files = {{options_path, "sm_priority many\nsweep_intervall 3\nqos TRUE\n"},
                  {qos_path, "qos-ulps\ndefault : 1\n"}};
    ASSERT_TRUE(host.start());
    EXPECT_EQ(host.config().qos_policy, nullptr);
    EXPECT_EQ(host.reload(), same);
    EXPECT_THAT(host.said(), AllOf(HasSubstr("E5016"), HasSubstr("E5014"), HasSubstr("E5203")));
    host.files[options_path].insert(0, "subnet_timeout 9\n");
    EXPECT_EQ(host.reload(), changed);
    host.files[options_path] += "packet_life_time long\n";
    EXPECT_EQ(host.reload(), refused);
}

TEST(Slips, ANumberOutOfRangeLeavesTheValueInForce) {
    HostFiles host;
    host.files[options_path] = "sm_priority 7\n";
    ASSERT_TRUE(host.start());
    host.files[options_path] = "sm_priority 16\n";
    EXPECT_EQ(host.reload(), changed);
    EXPECT_EQ(host.config().priority, 7);
    EXPECT_THAT(host.said(), HasSubstr("It stays '7'"));
}

TEST(UsualFolders, RedHatsFilesAreReadWithNoFlag) {
    HostFiles host;
    host.files = {{"/etc/rdma/opensm.conf", "m_key 0x7\n"},
                  {"/etc/rdma/partitions.conf", "a=1 : 0x1=full;"},
                  {partitions_path, "Default=0x7fff : ALL=full;"}};
    ASSERT_TRUE(host.start("-p 14")) << host.said();
    EXPECT_EQ(host.config().m_key, 7);
    EXPECT_EQ(host.keys(1), "0x8001 0x7fff");
    EXPECT_EQ(host.reload(), same);
    host.files.erase("/etc/rdma/partitions.conf");
    EXPECT_EQ(host.reload(), refused) << "it must not move on to the open one";
}

TEST(UsualFolders, AreAParameterAndTwoPoliciesAreNotChosenBetween) {
    HostFiles host;
    host.environment["WEFT_CONFIG_PATH"] = "/debian:/redhat/";
    host.files["/redhat/partitions.conf"] = "a=1 : 0x1=full;";
    ASSERT_TRUE(host.start());
    EXPECT_EQ(host.keys(1), "0x8001 0x7fff");
    host.files["/debian/partitions.conf"] = "Default=0x7fff : ALL=full;";
    EXPECT_FALSE(host.start());
    EXPECT_THAT(host.said(), HasSubstr("E5048"));
    EXPECT_TRUE(host.start("-P /redhat/partitions.conf"));
}

TEST(UsualFolders, TwoOptionsFilesSettleNothing) {
    Files files{{options_path, "lmc 1"}, {"/etc/rdma/opensm.conf", "lmc 2"}};
    EXPECT_THAT(messages("", files), testing::StartsWith("loaded W5049"));
    files.insert({{partitions_path, "a=1 : ALL=full;"}, {"/etc/rdma/partitions.conf", "a=1 : ALL;"}});
    EXPECT_THAT(messages("", files), HasSubstr("E5048"));
    EXPECT_THAT(messages("", {{options_path, "lmc 1"}, {"/etc/rdma/opensm.conf", "m_key 2"}}), HasSubstr("E5048"));
}

TEST(UsualFolders, PartitionsThatAreNotReadArePointedOut) {
    EXPECT_THAT(messages("-F /site/opensm.conf", {{"/site/opensm.conf", "#"}, {"/site/partitions.conf", "a=1 : ALL;"}}),
                HasSubstr("W5142 /site/partitions.conf"));
    EXPECT_THAT(messages("", {{options_path, "partition_config_file /etc/opensm/partitions.conf"},
                              {"/etc/rdma/partitions.conf", "a=1 : ALL;"}}),
                HasSubstr("W5142 /etc/rdma/partitions.conf"));
}

}  // namespace
}  // namespace weft::test
