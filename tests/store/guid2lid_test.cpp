#include "store/text/guid2lid.hpp"

#include <gmock/gmock.h>

namespace weft {
namespace {

TEST(Guid2LidFile, IsTheSameHoweverItWasSavedOrTyped) {
    const std::vector<LidEntry> entries{{Guid{0x2c903000012ab}, Lid{16}, Lid{19}},
                                        {Guid{0x2c903000012ac}, Lid{1}, Lid{1}}};
    const std::string clean = "0x0002c903000012ab 0x0010 0x0013\n\n0x0002c903000012ac 0x0001 0x0001\n\n";
    EXPECT_EQ(format_guid2lid(entries), clean);
    for (const std::string& text :
         {clean, std::string("\xEF\xBB\xBF# ours\r\n0X2C903000012AB\t16  19\r\n 2c903000012ac 1 1")}) {
        const Guid2Lid parsed = parse_guid2lid(text, "guid2lid");
        EXPECT_EQ(parsed.entries, entries);
        EXPECT_TRUE(parsed.warnings.empty());
    }
}

TEST(Guid2LidFile, ABadLineCostsOnlyItselfAndIsNamed) {
    const Guid2Lid parsed =
        parse_guid2lid("0x1 5 5\n0x2 5 5\n0x1 6 6\n0x3 0 0\n0x4 0xffff 0xffff\n$ cat\n0x5 7 7\n", "guid2lid");
    EXPECT_EQ(parsed.entries.size(), 2U);
    ASSERT_EQ(parsed.warnings.size(), 5U);
    EXPECT_THAT(to_string(parsed.warnings[0]), testing::HasSubstr("guid2lid:2: an earlier line has one of these LIDs"));
}

}  // namespace
}  // namespace weft
