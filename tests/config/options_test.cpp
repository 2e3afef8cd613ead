#include <gmock/gmock.h>

#include <cstdlib>

#include "base/files.hpp"
#include "config/options/option_table.hpp"
#include "config/reloader.hpp"
#include "support/config_files.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Files options(std::string text) { return {{options_path, std::move(text)}}; }

TEST(CommandLine, TakesEveryFormThatOpenSmDoes) {
    for (const char* line :
         {"-l 2 -r", "-l2 -r", "-rl2", "--lmc 2 --reassign_lids", "--lmc=2 --reas", "-lmc 2 -reassign"}) {
        const Config config = configured(line);
        EXPECT_EQ(config.lmc, 2) << line;
        EXPECT_TRUE(config.reassign_lids) << line;
    }
    EXPECT_EQ(configured("-g 2c90300001234").port_guid, Guid{0x2c90300001234});
    EXPECT_EQ(configured("--subnet_prefix 0xfec0000000000001").subnet_prefix, 0xfec0000000000001);
    EXPECT_EQ(configured("-vv").verbosity, 2);
    EXPECT_FALSE(configured("-e").keep_log);
    EXPECT_EQ(try_load("-?")->request, Request::help);
    EXPECT_EQ(try_load("--version", options("lmc 99"))->request, Request::version);
    EXPECT_EQ(try_load("-c out.conf -P missing")->request, Request::create_config);
}

TEST(CommandLine, NamesWhatItCannotTake) {
    EXPECT_THAT(messages("--prioirty 3"), AllOf(StartsWith("refused"), HasSubstr("--priority?")));
    EXPECT_THAT(messages("-l 8 -p 16"), AllOf(HasSubstr("from 0 to 7"), HasSubstr("from 0 to 15")));
    EXPECT_THAT(messages("-o -l"), HasSubstr("'-l' needs an argument"));
    EXPECT_THAT(messages("-o stray"), HasSubstr("word 2"));
    EXPECT_THAT(messages("-- stray"), StartsWith("refused"));
    EXPECT_THAT(messages("-R atuo"), HasSubstr("Did you mean 'auto'?"));
    EXPECT_THAT(messages("-F missing.conf"), HasSubstr("missing.conf: does not exist"));
}

TEST(Options, ZeroForACounterSweepMeansItsDefault) {
    const Config config = configured("", options("perfmgr_sweep_time_s 0\nperfmgr_max_outstanding_queries 0"));
    EXPECT_EQ(config.performance, PerformanceOptions{});
}

TEST(Options, FlagsWinOverTheFileAndTheFileOverTheEnvironment) {
    const Environment environment{{"OSM_TMP_DIR", "/environment"}, {"OSM_CACHE_DIR", "/cache"}};
    const auto folder = [&](std::string_view line, const Files& files) {
        return load_config(arguments_of(line), environment, reader_of(files))->config.dump_folder;
    };
    EXPECT_EQ(folder("", {}), "/environment");
    EXPECT_EQ(folder("", options("dump_files_dir /file")), "/file");
    EXPECT_EQ(folder("--dump_files_dir /flag -F a", {{"a", "dump_files_dir /file"}}), "/flag");
    EXPECT_EQ(load_config({}, environment, reader_of({}))->config.cache_folder, "/cache");
}

TEST(Options, AFileTypedByHandMeansWhatItSays) {
    const Config config = configured("", options("\xEF\xBB\xBF"
                                                 "QoS true\r\n\r\n\tlmc = 3 # eight\r\nsm_priority=010\r\n"
                                                 "log_file \"/tmp/a #1\"\r\nrouting_engine AUTO, no_fallback"));
    EXPECT_TRUE(config.routing.qos);
    EXPECT_EQ(config.lmc, 3);
    EXPECT_EQ(config.priority, 8);
    EXPECT_EQ(config.log_file, "/tmp/a #1");
    EXPECT_THAT(config.routing.engines, ElementsAre("auto"));
    EXPECT_TRUE(config.routing.no_fallback);
}

TEST(Options, AllMistakesComeInOnePassWithTheirPlaces) {
    EXPECT_THAT(messages("", options("lmc 9\n\npartition_config_fle /p\n  qos maybe\nqos_sl2vl 0,16\n")),
                AllOf(StartsWith("refused"), HasSubstr("opensm.conf:1:5"), HasSubstr("| lmc 9"),
                      HasSubstr("opensm.conf:3:1"), HasSubstr("Did you mean 'partition_config_file'?"),
                      HasSubstr("opensm.conf:4:7"), HasSubstr("opensm.conf:5:11")));
}

TEST(Options, AnEmptyFileIsPointedOut) { EXPECT_THAT(messages("", options("\n")), HasSubstr("is empty")); }

TEST(Options, MessagesNeverShowAKey) {
    for (const char* text : {"m_key 0x5ec7e7z", "m_kye 0x5ec7e7", "sm_key\n0x5ec7e7", "vs_key 0x5ec7e7",
                             "cc_key 0x5ec7e7z", "cc_key 0x5ec7e7"})
        EXPECT_THAT(messages("", options(text)), AllOf(HasSubstr("50"), Not(HasSubstr("5ec7e7")))) << text;
    for (const char* line : {"--smkey 5ec7e7z", "--smky=5ec7e7", "--smky 5ec7e7", "-o 5ec7e7"})
        EXPECT_THAT(messages(line), AllOf(StartsWith("refused"), Not(HasSubstr("5ec7e7")))) << line;
}

TEST(Options, SettingsOfOtherManagersMakeOneSummary) {
    const auto loaded =
        try_load("", options("ar_mode 3\nshield_mode 3\nhm_num_traps 60\nhm_num_reboots 3\nsharp_enabled 2\n"
                             "tenants_policy_enabled FALSE\nheld_back_sw_file (null)\n"));
    ASSERT_EQ(loaded->warnings.size(), 1);
    EXPECT_THAT(loaded->warnings[0].cause, AllOf(HasSubstr("adaptive routing (ar_mode, shield_mode)"),
                                                 HasSubstr("health monitoring (hm_num_reboots)"), HasSubstr("SHARP"),
                                                 Not(HasSubstr("tenants")), Not(HasSubstr("held_back"))));
    EXPECT_THAT(configured("-R ar_updn").routing.engines, ElementsAre("updn"));
    EXPECT_THAT(messages("-R ar_ftree"), HasSubstr("ftree is used"));
}

TEST(Options, WhatIsNotInEffectIsReportedOnlyIfItIsAskedFor) {
    EXPECT_EQ(messages("-A", options("console off\ncc_key 0x0000000000000000\nconsole_port 0x2710")), "loaded ");
    EXPECT_THAT(messages("-q loopback"), HasSubstr("not in effect: console."));
}

TEST(Options, AWrittenFileGivesTheSameSettings) {
    const Config config = configured("-l 3 -N -R auto,no_fallback --allowed_sm_guids 0x1,0x2 -f a#b -q local",
                                     options("qos_ca_vlarb_low 0:1,2:3\nqos_high_limit 7\nm_key 0x1234"));
    const std::string written = options_file_text(config);
    EXPECT_EQ(options_file_text(configured("", options(written))), written);
    EXPECT_THAT(written,
                AllOf(HasSubstr("\nlmc 3\n"), HasSubstr("\nqos_ca_vlarb_low 0:1,2:3\n"),
                      HasSubstr("\nallowed_sm_guids 0x0000000000000001,"), HasSubstr("\n#allow_credit_loops")));
    EXPECT_EQ(messages("", options(options_file_text({}))), "loaded ");
}

TEST(Options, NoNameStandsInTwoRows) {
    Loaded loaded;
    std::set<std::string> names;
    for (const Option& option : option_table(loaded)) {
        const std::string row = option.key + ' ' + option.flag_names(" ");
        for (const auto name : words(row)) EXPECT_TRUE(names.emplace(name).second) << name;
    }
}

TEST(Options, TheReferencePageIsCurrent) {
    const auto page = source_folder() / "docs/options.md";
    if (std::getenv("WEFT_UPDATE_DOCS") != nullptr) {
        ASSERT_TRUE(replace_file(page, options_reference()));
    }
    EXPECT_TRUE(*read_text_file(page, 1 << 20) == options_reference()) << "Run again with WEFT_UPDATE_DOCS=1.";
}

TEST(Reload, KeepsWhatOnlyARestartCanChange) {
    const Config running = configured("", options("lmc 1\nsubnet_timeout 10"));
    const auto loaded = reload_config(running, {}, {}, reader_of(options("lmc 2\nsubnet_timeout 12")));
    EXPECT_EQ(loaded->config.lmc, 1);
    EXPECT_EQ(loaded->config.subnet_timeout, 12);
    EXPECT_THAT(text_of(loaded->warnings), HasSubstr("only a restart can change lmc."));
}

TEST(Reload, IsRefusedIfAFileHasGoneOrBeenEmptied) {
    const Config running = configured("", options("lmc 1"));
    for (const Files& files : {Files{}, options("\n")})
        EXPECT_THAT(text_of(reload_config(running, {}, {}, reader_of(files)).error()), HasSubstr("empty or gone"));
}

TEST(Reload, FindsNoChangeInAFileThatOnlyAStartReads) {
    Reloader reloader({"-S", "dump"}, {}, reader_of({{"dump", "# none"}}));
    ASSERT_TRUE(reloader.load());
    EXPECT_EQ(reloader.reload(Log([](Severity, std::string_view) {})), Reloader::Outcome::same);
}

TEST(Files, ALinkThatLeadsNowhereIsNotAnAbsentFile) {
    const ScratchFolder folder;
    std::filesystem::create_symlink("nowhere", folder.path() / "link");
    EXPECT_FALSE(read_if_present(folder.path() / "link", 100));
    EXPECT_FALSE(read_if_present(folder.path(), 100));
    EXPECT_EQ(*read_if_present(folder.path() / "nothing", 100), std::nullopt);
}

TEST(GuidLists, ReadEachKindOfLine) {
    const RoutingOptions routing =
        load_routing_options(arguments_of("-a roots -w weights -O orders -m ids"),
                             reader_of({{"roots", "# spines\r\n0x10 spine1\r\n\r\n0002c90300001234\r\n0x10"},
                                        {"weights", "0x10 3 7\n0x10,4,9"},
                                        {"orders", "0x10 4 3 2 1"},
                                        {"ids", "0x10\t0x99"}}))
            ->config.routing;
    ASSERT_EQ(routing.roots.entries.size(), 2);
    EXPECT_EQ(routing.roots.entries[1].guid, Guid{0x2c90300001234});
    EXPECT_EQ(routing.roots.entries[1].line, 4);
    EXPECT_THAT(routing.hop_weights.entries.at(1).numbers, ElementsAre(4, 9));
    EXPECT_THAT(routing.port_search_orders.entries.at(0).numbers, ElementsAre(4, 3, 2, 1));
    EXPECT_THAT(routing.switch_ids.entries.at(0).numbers, ElementsAre(0x99));
}

TEST(GuidLists, NameTheLineOfEachMistake) {
    EXPECT_THAT(messages("-w w", {{"w", "0x10 3\nleaf 1 1\n0x11 1 0\n0x11 1 2\n0x11 1 3"}}),
                AllOf(HasSubstr("w:1:7: a weight is missing"), HasSubstr("w:2:1: 'leaf' is not a GUID"),
                      HasSubstr("w:3:8"), HasSubstr("on line 4 already")));
    EXPECT_THAT(messages("-a missing"), AllOf(StartsWith("loaded"), HasSubstr("missing: does not exist")));
}

TEST(Lists, PrefixRoutesAndNodeNames) {
    const Config config = configured("--prefix_routes_file r", {{"r", "fec0000000000001 0x20 # east\n* *"},
                                                                {options_path, "node_name_map_name n"},
                                                                {"n", "0x10 \"rack #4 leaf\" # old\n"}});
    ASSERT_EQ(config.prefix_routes.size(), 2);
    EXPECT_EQ(config.prefix_routes[0].prefix, 0xfec0000000000001);
    EXPECT_EQ(config.prefix_routes[0].router, Guid{0x20});
    EXPECT_EQ(config.prefix_routes[1].router, Guid{});
    EXPECT_EQ(config.node_names.at(Guid{0x10}), "rack #4 leaf");
    EXPECT_THAT(messages("--prefix_routes_file r", {{"r", "fec0 router"}}), HasSubstr("r:1:6"));
}

}  // namespace
}  // namespace weft::test
