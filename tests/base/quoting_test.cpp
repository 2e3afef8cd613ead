#include <gmock/gmock.h>

#include "base/diagnostic.hpp"
#include "base/text.hpp"

namespace weft::test {
namespace {

std::string repeated_text(std::string_view text, std::size_t times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
}

TEST(Quoting, KeepsBothEndsAndWholeCharacters) {
    EXPECT_EQ(abridged("short\n"), "short\\x0a");
    EXPECT_EQ(abridged("abcdefghijklmnopqrstuvwxyz", 16), "abcdefghi...wxyz");
    for (std::size_t most = 8; most < 20; ++most)
        EXPECT_THAT(abridged(repeated_text("\u20ac", 30), most), testing::Not(testing::HasSubstr("\\x")));
}

TEST(Quoting, NoMessageGrowsWithItsInput) {
    for (const char* piece : {"x", "x ", "\x01", "\" "}) {
        const std::string input = repeated_text(piece, 20'000);
        const std::string text =
            to_string(Diagnostic{"E4012", "\"" + input + "\" is unknown.", "Remove " + input + " here.", {"f", 1}});
        EXPECT_LT(text.size(), 3300U);
        EXPECT_THAT(text, testing::HasSubstr("\" is unknown.\n      Remove "));
        EXPECT_THAT(text, testing::EndsWith(" here."));
    }
    EXPECT_LT(bounded("\"" + repeated_text("x ", 20'000) + "\" is unknown.").size(), 300U);
}

}  // namespace
}  // namespace weft::test
