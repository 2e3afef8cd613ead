#include "base/typed_time.hpp"

#include <gtest/gtest.h>

namespace weft {
namespace {

// As read at 09:00 on 2027-01-15, two hours east of Greenwich. The answer is in UTC.
std::string typed(std::string_view text) {
    const absl::TimeZone zone = absl::FixedTimeZone(2 * 3600);
    const auto time =
        parse_typed_time("--since", text, absl::FromCivil(absl::CivilMinute(2027, 1, 15, 9, 0), zone), zone);
    return time ? absl::FormatTime("%m-%d %H:%M:%S", *time, absl::UTCTimeZone())
                : std::string(time.error().code.text());
}

TEST(TypedTime, AnAgeCountsBackFromNow) {
    for (const char* age : {"90m", "1h30m", "1.5H", " 90 minutes ago ", "-5400s"})
        EXPECT_EQ(typed(age), "01-15 05:30:00") << age;
    EXPECT_EQ(typed("2d"), "01-13 07:00:00");
    EXPECT_EQ(typed("now"), "01-15 07:00:00");
    EXPECT_EQ(typed("99999999999999w"), "01-01 00:00:00");
}

TEST(TypedTime, ATimeOfDayIsTheLastThatHasPassed) {
    for (const char* time : {"03:00", "3:00", "03:00:00", "today 03:00", "01:00Z"})
        EXPECT_EQ(typed(time), "01-15 01:00:00") << time;
    for (const char* time : {"22:00", "Yesterday 22:00"}) EXPECT_EQ(typed(time), "01-14 20:00:00") << time;
    EXPECT_EQ(typed("yesterday"), "01-13 22:00:00");
}

TEST(TypedTime, ADateIsLocalUnlessItNamesAZone) {
    for (const char* date : {"2027-01-01 03:00", "2027-01-01T03:00:00", "2027-01-01T01:00:00.250Z",
                             "2027-01-01t02:00+01:00", "2026-12-31 20:00 -0500", "2027-01-01 01:00 UTC"})
        EXPECT_EQ(typed(date), "01-01 01:00:00") << date;
    EXPECT_EQ(typed("2027-01-02"), "01-01 22:00:00");
}

TEST(TypedTime, AnythingElseIsRefused) {
    for (const char* wrong : {"", "5", "h", "1x", "1h30", "25:00", "2027-02-30", "27-01-01", "01/02/2027", "9999-01-01",
                              "infinite-future", "todayish", "last night"})
        EXPECT_EQ(typed(wrong), "E8340") << wrong;
}

}  // namespace
}  // namespace weft
