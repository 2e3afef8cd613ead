#include "config/partitions/policy.hpp"

#include <gmock/gmock.h>

#include "support/config_files.hpp"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

Config with(std::string text, std::string_view flags = "") {
    return configured(flags, {{partitions_path, std::move(text)}});
}
std::string said(std::string text) { return messages("", {{partitions_path, std::move(text)}}); }

std::string keys(const Config& config, PortIdentity port) {
    return fmt::to_string(fmt::join(partitions_of(config).entitlement(port, config.allow_both_pkeys).keys, " "));
}
std::string keys(const Config& config, std::uint64_t guid) { return keys(config, {Guid{guid}}); }

std::string groups(const Config& config) {
    std::string text;
    for (const Partition& partition : partitions_of(config).partitions())
        for (const PartitionGroup& group : partition.groups)
            text += fmt::format("{} {} rate{} sl{} {:#x};", group.mgid, bytes_of(group.mtu), group.rate_code, group.sl,
                                group.q_key);
    return text;
}

TEST(Partitions, WithoutAFileAllPortsShareOneThatCarriesIpoib) {
    EXPECT_EQ(keys(configured(""), 1), "0xffff");
    EXPECT_EQ(groups(configured("")), "ff12:401b:ffff::ffff:ffff 2048 rate3 sl0 0xb1b;");
}

TEST(Partitions, AFileWithoutTheDefaultOneLeavesOnlyTheManagerFullInIt) {
    const Config config = with("a=0x10 : 0x1=full, 0x2;");
    EXPECT_EQ(keys(config, 1), "0x8010 0x7fff");
    EXPECT_EQ(keys(config, 2), "0x0010 0x7fff");
    EXPECT_EQ(keys(config, 3), "0x7fff");
    EXPECT_EQ(keys(with("Default=0x7fff : SELF=limited;"), {.guid = Guid{3}, .is_manager = true}), "0xffff");
    EXPECT_EQ(groups(config), "");
}

TEST(Partitions, TheLastEntryForAPortWins) {
    const Config config =
        with("a=1 : 0x1=full, ALL_CAS, 0x2=full; a=0x8001, defmember=full : 0x3, ALL_SWITCHES, 0x4=limi, NONE;");
    for (const auto& [guid, expected] : {std::pair{1, "0x0001"}, {2, "0x8001"}, {3, "0x8001"}, {4, "0x0001"}})
        EXPECT_THAT(keys(config, guid), StartsWith(expected)) << guid;
    EXPECT_EQ(keys(config, {Guid{9}, NodeType::switch_node}), "0x8001 0x7fff");
    EXPECT_EQ(keys(config, {Guid{9}, NodeType::router}), "0x7fff");
}

TEST(Partitions, BothIsFullUnlessAllowed) {
    EXPECT_EQ(keys(with("a=1 : ALL=both;"), 1), "0x8001 0x7fff");
    EXPECT_EQ(keys(with("a=1 : ALL=both;", "-W"), 1), "0x0001 0x8001 0x7fff");
}

TEST(Partitions, TheLastIndx0Wins) {
    const Config config = with("b=2, indx0 : 0x1, 0x2=full;\na=1, indx0 : 0x1=full;");
    const auto first = [&](int guid) { return partitions_of(config).entitlement({Guid{guid}}, false).first; };
    EXPECT_EQ(first(1), Pkey{0x8001});
    EXPECT_EQ(first(2), Pkey{0x8002});
    EXPECT_EQ(first(3), Pkey{});
}

TEST(Partitions, GroupsInheritFlagsAndGetTheirKeyAndScope) {
    EXPECT_EQ(groups(with("p=0x22, ipoib, mtu=5, sl=2 :\n mgid=ff12:601b::16 # routers\n"
                          " mgid=ff12::1, sl=1, Q_Key=0xBEEF, rate=7, mtu=2, scope=5, scope=8\n ALL=full;",
                          "-Q")),
              "ff12:401b:8022::ffff:ffff 4096 rate3 sl2 0xb1b;ff12:601b:8022::16 4096 rate3 sl2 0xb1b;"
              "ff15::1 512 rate7 sl1 0xbeef;ff18::1 512 rate7 sl1 0xbeef;");
}

TEST(Partitions, AFileTypedByHandMeansWhatItSays) {
    for (const char* text : {"Default=0x7fff, ipoib, mtu=4096 : ALL=full;", "Default=0x7fff, ipoib mtu=5 : ALL=full;",
                             "\xEF\xBB\xBF# all\r\n\r\nDefault = 0X7FFF,IPoIB,\tMTU = 5:\r\n\tall = FULL,\r\n;",
                             "Default, ipoib, mtu=5 : 0x7 0x1=full;", "0xffff,ipoib,mtu=5:ALL=f;;"}) {
        EXPECT_EQ(groups(with(text)), "ff12:401b:ffff::ffff:ffff 4096 rate3 sl0 0xb1b;") << text;
        EXPECT_EQ(keys(with(text), 1), "0xffff") << text;
    }
}

TEST(Partitions, AllMistakesComeInOnePassWithTheirPlaces) {
    EXPECT_THAT(said("bad=0x20 : host1=full;\n"
                     "a=0x10000, ipiob : 0002c90300001234, 0x1=fulll, 0x2=\n"
                     "b=2, mtu=1500, rate=100 : AL;\n"
                     "c=3 ALL;\n"
                     "d=4 : mgid=fe80::1\n mgid=ff12:401b:8005::1\n mgid=ff12:401b::2, mtu=5;"),
                AllOf(StartsWith("refused"), HasSubstr("conf:1:12: 'host1' is not a port GUID"), HasSubstr("conf:2:3"),
                      HasSubstr("Did you mean 'ipoib'?"), HasSubstr("write 0x0002c90300001234"),
                      HasSubstr("Did you mean 'full'?"), HasSubstr("conf:2:53"), HasSubstr("inside the one on line 2"),
                      HasSubstr("'1500' is not an MTU"), HasSubstr("16 is 100"), HasSubstr("'AL' is not a port GUID"),
                      HasSubstr("conf:4:1"), HasSubstr("not a multicast GID"), HasSubstr("holds P_Key 0x8005"),
                      HasSubstr("conf:7:7")));
}

TEST(Partitions, NoMistakeEndsInAnOpenFabric) {
    for (const char* text : {"", " \n", "# none yet\n", "a=1 : A=full;", "a : 0x1; b=1 : 0x2;"})
        EXPECT_THAT(said(text), StartsWith("refused")) << text;
    EXPECT_THAT(messages("-P /etc/opensm/partitions.conf"), StartsWith("refused"));
    EXPECT_THAT(messages("", {{options_path, "partition_config_file /etc/opensm/partitons.conf"}}),
                StartsWith("refused"));
    EXPECT_THAT(messages("", {{options_path, "partition_config_file /usr/local/etc/opensm/partitions.conf"}}),
                StartsWith("loaded"));
    const Files dropped{{options_path, "partition_config_file (null)"}};
    EXPECT_FALSE(reload_config(with("a=1 : ALL;"), {}, {}, reader_of(dropped)));
    EXPECT_FALSE(reload_config(with("a=1 : ALL;"), {}, {}, reader_of({})));
}

TEST(Partitions, WarnOfWhatIsLegalButUnlikely) {
    EXPECT_THAT(said("a=0x0001 : 0x1;\nb=0x8001 : 0x2;"), HasSubstr("the two are one partition"));
    EXPECT_THAT(said("a 0x10 : 0x1;"), HasSubstr("is taken as the name"));
    EXPECT_THAT(said("a=1, sl=3 : ALL;"), HasSubstr("QoS is off"));
    EXPECT_THAT(said("a=1, ipoib : ALL; a=1, ipoib, mtu=5 : ALL;"), HasSubstr("otherwise"));
    EXPECT_EQ(said("a=1, ipoib : 0x1;\na=1, ipoib : 0x2; all=0xffff : ALL;"), "loaded ");
}

TEST(Partitions, AChosenKeyStaysWithItsNameAcrossAReload) {
    const Config running = with("a : 0x1; b : 0x2;");
    const auto next = reload_config(running, {}, {}, reader_of({{partitions_path, "new : 0x3; b : 0x2;"}}));
    EXPECT_EQ(keys(next->config, 2), keys(running, 2));
    EXPECT_EQ(keys(next->config, 3), "0x0003 0x7fff");
}

TEST(Partitions, AFileOfRubbishMakesABoundedReport) {
    std::string text;
    for (int line = 0; line < 5000; ++line) text += "this is some other file\n";
    EXPECT_EQ(try_load("", {{partitions_path, text}}).error().size(), 101);
}

}  // namespace
}  // namespace weft::test
