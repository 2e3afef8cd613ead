#include "base/text.hpp"

#include <gmock/gmock.h>

#include "base/diagnostic.hpp"
#include "base/ids.hpp"
#include "base/link.hpp"

namespace weft {
namespace {

TEST(Printable, EscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\x1b[2J\nb"), "a\\x1b[2J\\x0ab");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
    EXPECT_EQ(printable("cut \xe2\x82"), "cut \\xe2\\x82");
    EXPECT_EQ(printable("\xed\xa0\x80"), "\\xed\\xa0\\x80");
}

TEST(Printable, KeepsOrdinaryText) { EXPECT_EQ(printable("nœud 7 \\x41"), "nœud 7 \\x41"); }

TEST(Lines, AreTheSameHoweverTheFileWasSaved) {
    for (const char* text : {"a\n\nb\n", "a\r\n\r\nb",
                             "\xEF\xBB\xBF"
                             "a\r\rb\r"}) {
        const auto found = lines(text);
        ASSERT_EQ(found.size(), 3U);
        EXPECT_EQ(found[0].text, "a");
        EXPECT_EQ(found[2].text, "b");
        EXPECT_EQ(found[2].number, 3U);
    }
}

TEST(Numbers, MustFillTheirText) {
    EXPECT_EQ(parse_number("0XfF"), 255U);
    EXPECT_EQ(parse_number("10", 16), 16U);
    for (const char* text : {"", "0x", "12 ", "-1", "18446744073709551616"}) EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Counts, ReadAsEnglish) {
    EXPECT_EQ(counted(1, "switch", "switches"), "1 switch");
    EXPECT_EQ(counted(11664, "host"), "11,664 hosts");
}

TEST(Identifiers, PrintAsTheDiagnosticToolsDo) {
    const Gid gid{default_subnet_prefix, Guid{0x0002c90300001234}};
    EXPECT_EQ(fmt::format("{} {} {} {:#x}", gid, gid.guid, default_pkey, Lid{17}),
              "fe80::2:c903:0:1234 0x0002c90300001234 0xffff 0x11");
    EXPECT_EQ(parse_gid("fe80::2:c903:0:1234"), gid);
}

TEST(LinkRates, ParseInAnyCase) {
    EXPECT_EQ(parse_link_rate("4xxdr")->megabits(), 800'000U);
    EXPECT_EQ(to_string(*parse_link_rate("12XFDR10")), "12xFDR10");
    EXPECT_FALSE(parse_link_rate("3xQDR"));
}

TEST(Diagnostics, PointAtTheColumn) {
    const Diagnostic diagnostic{"E9999", "no such key.", "Try lmc.", {"a.conf", 3, 2, "\tlnc 1"}};
    EXPECT_EQ(to_string(diagnostic), "E9999 a.conf:3:2: no such key.\n      |  lnc 1\n      |  ^\n      Try lmc.");
}

}  // namespace
}  // namespace weft
