#include "base/typed_time.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.hpp"

namespace weft {
namespace {

std::optional<absl::Duration> age_unit(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, absl::Duration>, 5> units{
        {{"s sec secs second seconds", absl::Seconds(1)},
         {"m min mins minute minutes", absl::Minutes(1)},
         {"h hr hrs hour hours", absl::Hours(1)},
         {"d day days", absl::Hours(24)},
         {"w week weeks", absl::Hours(7 * 24)}}};
    for (const auto& [names, unit] : units)
        if (std::ranges::count(words(names), name) > 0) return unit;
    return std::nullopt;
}

std::optional<absl::Duration> parse_age(std::string_view text) {
    const auto take = [&text](std::string_view letters) {
        const std::string_view taken = text.substr(0, text.find_first_not_of(letters));
        text = trimmed(text.substr(taken.size()));
        return std::string(taken);
    };
    if (text.starts_with('-')) text.remove_prefix(1);
    absl::Duration age;
    do {
        absl::Duration amount;  // as so many seconds
        if (!absl::ParseDuration(take("0123456789.") + 's', &amount)) return std::nullopt;
        const auto unit = age_unit(take("abcdefghijklmnopqrstuvwxyz"));
        if (!unit) return std::nullopt;
        age += amount * absl::ToInt64Seconds(*unit);
    } while (!text.empty() && text != "ago");
    return age;
}

std::optional<absl::Time> parse_date(const std::string& text, absl::TimeZone zone) {
    // The library would take "27-01-01" for the year 27, and has words for infinity.
    if (text.find_first_not_of("0123456789") != 4) return std::nullopt;
    const std::string upper = absl::AsciiStrToUpper(text);
    for (const char* clock : {"", " %H:%M", " %H:%M:%E*S", "T%H:%M", "T%H:%M:%E*S"}) {
        const std::string format = std::string("%Y-%m-%d") + clock;
        absl::Time time;
        if (absl::ParseTime(format, upper, zone, &time, nullptr) ||
            absl::ParseTime(format + " %Ez", upper, &time, nullptr) ||
            absl::ParseTime(format + " UTC", upper, &time, nullptr))
            return time;
    }
    return std::nullopt;
}

std::optional<absl::Time> parse_any_time(const std::string& text, absl::Time now, absl::TimeZone zone) {
    if (text == "now") return now;
    if (const auto age = parse_age(text)) return std::max(now - *age, absl::UnixEpoch());
    const absl::CivilDay today = absl::ToCivilDay(now, zone);
    const auto on = [zone](absl::CivilDay day, const std::string& clock) {
        return parse_date(absl::FormatCivilTime(day) + ' ' + clock, zone);
    };
    for (const auto& [word, day] :
         {std::pair<std::string_view, absl::CivilDay>{"today", today}, {"yesterday", today - 1}})
        if (text.starts_with(word)) return on(day, text.substr(word.size()));
    if (text.find(':') > 2) return parse_date(text, zone);
    const auto time = on(today, text);
    return time && *time > now ? on(today - 1, text) : time;
}

}  // namespace

Result<absl::Time> parse_typed_time(std::string_view parameter, std::string_view text, absl::Time now,
                                    absl::TimeZone zone) {
    const auto time = parse_any_time(lower_case(trimmed(text)), now, zone);
    if (time && *time >= absl::UnixEpoch() && *time < absl::FromCivil(absl::CivilYear(2200), absl::UTCTimeZone()))
        return *time;
    return Diagnostic{"E8340", fmt::format("{} cannot be \"{}\": that is not a time.", parameter, abridged(text)),
                      "Write an age such as 90m or 2d, or a time such as 03:00, yesterday 22:00, 2027-01-31 03:00 or "
                      "2027-01-31T03:00+01:00."};
}

}  // namespace weft
