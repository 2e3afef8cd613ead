// Flags and files as sites have them: from other builds of OpenSM, from guides, and from hand editing.
#include "config/dead_rules.hpp"
#include "config/host_files.hpp"
#include "config/qos/policy.hpp"
#include "routing/engines/option_checks.hpp"
#include "routing/engines/torus/layout.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string said_of_options(std::string text) { return messages("", {{options_path, std::move(text)}}); }
Config with_options(std::string text) { return configured("", {{options_path, std::move(text)}}); }

TEST(Sites, EveryFlagValueThatOpenSmTakesStarts) {
    for (const char* flags :
         {"-t 0", "-D 0x1ff", "-D ff", "-s -1", "-s 2000000", "-n -1", "--retries 5000", "-Z all", "-q socket",
          "--lash_start_vl 15", "-H 70000", "-F /etc/opensm/opensm.conf", "-ignore-guids f", "-Q -Y missing",
          "--prefix_routes_file missing", "-R chain", "-R newest,ar_ftree", "-R torus-2QoS", "-S missing"})
        EXPECT_THAT(messages(flags), testing::ContainsRegex("^loaded [WE]5")) << flags;
    EXPECT_TRUE(load_config({"-B", "", "--log_prefix", ""}, {}, reader_of({})));
    EXPECT_THAT(configured("-R newest,ar_ftree,updn").routing.engines, ElementsAre("ftree", "updn"));
    for (const char* flags : {"-g port1", "--smkey secret", "-p 16", "-s -Q", "-P missing", "--subnet_prefix fe80::"})
        EXPECT_THAT(messages(flags), StartsWith("refused")) << flags;
}

TEST(Sites, NvidiasDefaultsAreNotWorthAWord) {
    const char* text =
        "fdr10 255\nsupport_mepi_speeds TRUE\nmepi_enabled_speeds 1\nmax_rate_enum 63\nhm_ca_noisy_action report\n"
        "allowed_sm_list (null)\nvs_key_enable 1\nhbf_seed 0xFFFFFFFF\nqos_policy_file (null)\n";
    EXPECT_EQ(said_of_options(text), "loaded ");
    EXPECT_EQ(with_options(text).fdr10, 1);
    EXPECT_EQ(with_options("fdr10 255\nsupport_mepi_speeds FALSE").fdr10, 0);
    EXPECT_EQ(with_options("mepi_enabled_speeds 0\nfdr10 255").fdr10, 2);
    EXPECT_TRUE(with_options("max_rate_enum 18").original_rates_only);
}

TEST(Sites, AProtectionThatWeftLacksStopsTheStart) {
    for (const char* text : {"tenants_policy_enabled TRUE", "sa_enhanced_trust_model TRUE", "vs_key_enable 2",
                             "service_name2key_map_file /m"})
        EXPECT_THAT(said_of_options(text), StartsWith("refused E5017")) << text;
}

TEST(Sites, AKeyForEachPortIsProtectedOrRefused) {
    EXPECT_EQ(with_options("m_key 0x47\nm_key_protection_level 0\nm_key_per_port TRUE").m_key_protection, 2);
    EXPECT_EQ(with_options("m_key 0x47\nm_key_protection_level 3\nm_key_per_port TRUE").m_key_protection, 3);
    for (const std::string seed : {"0", "0xffffffffffffffff"})
        EXPECT_THAT(said_of_options("m_key_per_port TRUE\nm_key " + seed), StartsWith("refused E5043"));
}

TEST(Sites, AShortOrOtherNameIsAnsweredWithTheRealKey) {
    for (const auto& [line, key] : {std::pair{"priority 15", "sm_priority"},
                                    {"sweep 0", "sweep_interval"},
                                    {"-p 3", "sm_priority"},
                                    {"dimn_ports_file f", "port_search_ordering_file"},
                                    {"node_name_map f", "node_name_map_name"}})
        EXPECT_THAT(said_of_options(line), AllOf(StartsWith("loaded"), HasSubstr(fmt::format("mean '{}'", key))));
    for (const auto& [line, key] : {std::pair{"partition_config p", "partition_config_file"},
                                    {"Pconfig p", "partition_config_file"},
                                    {"partitions_file p", "partition_config_file"},
                                    {"allowed_managers 0x1", "allowed_sm_guids"},
                                    {"--smkey 0x5", "sm_key"},
                                    {"protection_level 2", "m_key_protection_level"}})
        EXPECT_THAT(said_of_options(line), AllOf(StartsWith("refused"), HasSubstr(fmt::format("mean '{}'", key))));
    EXPECT_THAT(said_of_options("frobnicate 3"), AllOf(StartsWith("loaded W5019"), Not(HasSubstr("NVIDIA"))));
}

TEST(HandEditing, PastedBlanksAndStrayMarksAreReadAsMeant) {
    for (const std::string blank : {"\u00A0", "\xA0", "\u202F", "\u200B ", " : ", " := ", "\u3000"})
        EXPECT_EQ(with_options("m_key" + blank + "0x1122\n").m_key, 0x1122) << blank;
    for (const std::string value : {"/l;", "/l,", "\"/l\";", "\u201C/l\u201D", "/l ; mine", "/l // mine", "/l\u00A0"})
        EXPECT_EQ(with_options("log_file " + value).log_file, "/l") << value;
    EXPECT_EQ(with_options("log_file \"/a\u00A0b ;\"").log_file, "/a\u00A0b ;");
    EXPECT_EQ(with_options(options_file_text(with_options("log_file \"/a;\""))).log_file, "/a;");
    EXPECT_THAT(said_of_options("log_file \"/l"), HasSubstr("quotation mark"));
    const Config config = configured("-Q", {{partitions_path, "\"a\"=1,\u00A0ipoib :\u00A0ALL=full;"},
                                            {qos_path, "qos-ulps\ndefault :\u00A03;\nend-qos-ulps;"}});
    EXPECT_EQ(config.partitions->find(Pkey{1})->name, "a");
    EXPECT_EQ(config.qos_policy->level_of(nullptr).sl, Sl{3});
    EXPECT_EQ(*read_torus_layout("torus\u00A05, 1, 1;\nxp_link 0x1, 0x2", "a"),
              *read_torus_layout("\ntorus 5 1 1\nxp_link 1 2", "b"));
}

TEST(HandEditing, AGarbledKeyIsRefusedAndNeverShown) {
    for (const char* text :
         {"m_key0x5ec7e7", "m_key\u21920x5ec7e7", "m_key,0x5ec7e7", "log_file /l m_key 0x5ec7e7", "$ m_key 0x5ec7e7",
          "m_key_protection_level 0x5ec7e7", "\"sa_key\" 0x5ec7e7", "m_key 0x5ec7e7 old"})
        EXPECT_THAT(said_of_options(text), AllOf(StartsWith("refused"), Not(HasSubstr("5ec7e7")))) << text;
    for (const char* text : {"lmc x # was 0x5ec7e7", "secret0x5ec7e7", "5ec7e7", "sm_key 0x5ec7e7\nsm_key 0x5ec7e8"})
        EXPECT_THAT(said_of_options(text), AllOf(HasSubstr("50"), Not(HasSubstr("5ec7e")))) << text;
    for (const char* flags : {"-P f", "-Q -Y f", "-a f", "--prefix_routes_file f", "-R torus-2QoS --torus_config f"})
        EXPECT_THAT(messages(flags, {{"f", "m_key 0x5ec7e7\n"}}), AllOf(HasSubstr("f:1"), Not(HasSubstr("5ec7e7"))))
            << flags;
}

TEST(Sites, ABadLineOfAListCostsOnlyThatLine) {
    const auto loaded = try_load("-a roots -u groups",
                                 {{options_path, "node_name_map_name n"},
                                  {"roots", "guid,name\n0x10,spine\n0002:c903:0000:1234"},
                                  {"groups", "tops"},
                                  {"n", "<fill in> \"x\"\n0x1 \"a\",\n0x2 = b;\n0x3: \"c\n0x4\n0x5 \"d, e;\" rack 2"}});
    ASSERT_TRUE(loaded);
    EXPECT_EQ(loaded->config.routing.roots.entries.size(), 1);
    EXPECT_EQ(loaded->config.routing.compute_nodes.file, "");
    EXPECT_EQ(loaded->config.node_names,
              (std::map<Guid, std::string>{{Guid{1}, "a"}, {Guid{2}, "b"}, {Guid{3}, "c"}, {Guid{5}, "d, e;"}}));
    EXPECT_THAT(text_of(loaded->warnings),
                AllOf(HasSubstr("port group"), HasSubstr("n:1"), HasSubstr("n:5"), HasSubstr("roots:3")));
}

TEST(Sites, VirtualPortsAdmitNoHostAndNoAdviceDoes) {
    const auto loaded = try_load("", {{partitions_path, "guests=0x30 : ALL_VCAS=full;"}});
    EXPECT_THAT(loaded->config.partitions->entitlement({Guid{1}}, false).keys, ElementsAre(Pkey{0x7fff}));
    EXPECT_THAT(text_of(loaded->warnings), AllOf(HasSubstr("W5119"), Not(HasSubstr("ALL_CAS"))));
    EXPECT_THAT(messages("", {{partitions_path, "a=1 : al1=full;"}}),
                AllOf(StartsWith("refused"), Not(HasSubstr("you mean"))));
}

TEST(Sites, PartitionsInTheFormsOfManualsAndStockFilesLoad) {
    const Config config =
        configured("", {{partitions_path,
                         "Default=0x7fff, ipoib, rate=3, mtu=4, scope=2:\n\tmgid=ff12:401b::ffff:ffff\t# all\n"
                         "\tmgid=ff12:401b::2, mtu=5\n\tALL=full, ALL_SWITCHES=full;\n"
                         "io = 0x80 : defmember=full : 0x1, 0x2=limited;"}});
    EXPECT_EQ(config.partitions->partitions()[0].groups.size(), 1);
    EXPECT_THAT(config.partitions->entitlement({Guid{1}}, false).keys, ElementsAre(Pkey{0x8080}, default_pkey));
}

TEST(IdleRules, SettingsThatCannotActAreNamed) {
    for (const auto& [text, expected] : {std::pair{"m_key_protection_level 2", "protects nothing"},
                                         {"perfmgr_drain_limit 4", "needs --perfmgr"},
                                         {"torus_config /t", "needs -R torus-2QoS"},
                                         {"lmc 1\nlmc 2", "line 2 sets lmc again"},
                                         {"sa_key 0xffffffffffffffff", "no secret"}})
        EXPECT_THAT(said_of_options(text), HasSubstr(expected));
    const Files files{{"t", "torus 5 1 1\nxp_link 1 2"}, {"roots", "0x1"}};
    const auto said = [&](const char* flags) { return text_of(check_engine_list(configured(flags, files).routing)); };
    EXPECT_THAT(said("-R torus-2QoS --torus_config t"), HasSubstr("-Q"));
    EXPECT_THAT(said("-R file"), HasSubstr("lfts_file"));
    EXPECT_THAT(said("-R auto,updn -a roots"),
                AllOf(HasSubstr("never tried"), HasSubstr("root_guid_file has no effect")));
    EXPECT_EQ(said("-Q -R torus-2QoS,updn --torus_config t -a roots"), "");
}

TEST(IdleRules, EntriesAndRulesThatNeverApplyAreNamed) {
    const auto said = [](const char* partitions, const std::string& rules) {
        return text_of(find_dead_rules(configured(
            "-Q", {{partitions_path, partitions}, {qos_path, "qos-ulps\ndefault : 0\n" + rules + "end-qos-ulps"}})));
    };
    EXPECT_EQ(said("Default=0x7fff : ALL, SELF=full;\na=1 : ALL=full, 0x1=limited;",
                   "sdp, port-num 5 : 1\nsdp : 2\nipoib, pkey 1 : 3\n"),
              "");
    EXPECT_THAT(
        said("a=1 : 0x1=limited,\n ALL=full;\nb=2 : 0x1, 0x2;", "sdp : 2\nsdp, port-num 5 : 1\nipoib, pkey 9 : 3\n"),
        AllOf(HasSubstr("W5143 /etc/opensm/partitions.conf:1"), HasSubstr("b (0x0002) has no full member"),
              HasSubstr("W5240 /etc/opensm/qos-policy.conf:4"), HasSubstr("W5241 /etc/opensm/qos-policy.conf:5")));
}

}  // namespace
}  // namespace weft::test
