#include "base/text.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace weft {
namespace {

// False for control characters, line separators and direction overrides, which could forge or reorder output.
bool is_harmless(std::uint32_t point) {
    const auto within = [point](std::uint32_t first, std::uint32_t last) { return point >= first && point <= last; };
    return point >= 0x20 && !within(0x7F, 0x9F) && !within(0x2028, 0x202E) && !within(0x2066, 0x2069);
}

// The offset of the first byte of the UTF-8 character that covers offset `at`.
std::size_t character_start(std::string_view text, std::size_t at) {
    for (int steps = 0; steps < 3 && at > 0 && at < text.size() && (text[at] & 0xC0) == 0x80; ++steps) --at;
    return at;
}

// Abridges each overlong run of text between separators. With `only_every_second`, only what a pair of them encloses,
// as quotes do.
std::string with_short_runs(std::string_view text, char separator, bool only_every_second) {
    constexpr std::size_t longest = 240;
    std::string shown;
    for (bool is_second = false;; is_second = !is_second) {
        const std::string_view run = text.substr(0, text.find(separator));
        const bool is_last = run.size() == text.size();
        shown += only_every_second && (!is_second || is_last) ? std::string(run) : abridged(run, longest);
        if (is_last) return shown;
        shown += separator;
        text.remove_prefix(run.size() + 1);
    }
}

}  // namespace

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, absl::ascii_isprint)) return std::string(text);
    constexpr std::ptrdiff_t longest_character = 4;
    std::string shown;
    shown.reserve(text.size());
    for (const char* at = text.begin(); at != text.end();) {
        const char* next = at;
        const bool is_valid = utf8::find_invalid(at, at + std::min(text.end() - at, longest_character)) != at;
        if (is_valid && is_harmless(utf8::unchecked::next(next))) {
            shown.append(at, next);
            at = next;
        } else {
            shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
        }
    }
    return shown;
}

std::string abridged(std::string_view text, std::size_t most) {
    std::string shown = printable(text);
    if (shown.size() <= most) return shown;
    constexpr std::string_view gap = "...";
    const std::size_t tail = most / 4, head = most - std::min(most, tail + gap.size());
    return fmt::format("{}{}{}", shown.substr(0, character_start(shown, head)), gap,
                       shown.substr(character_start(shown, shown.size() - tail)));
}

std::string bounded(std::string_view message) {
    return abridged(with_short_runs(with_short_runs(message, ' ', false), '"', true), 1600);
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n\v\f";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    absl::AsciiStrToLower(&lowered);
    return lowered;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, absl::ascii_tolower, absl::ascii_tolower);
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> found;
    for (std::size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(separators, at);
        found.push_back(text.substr(at, end - at));
        at = text.find_first_not_of(separators, end);
    }
    return found;
}

std::vector<Line> lines(std::string_view text) {
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    std::vector<Line> found;
    while (!text.empty()) {
        const auto* end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
        found.push_back({found.size() + 1, {text.begin(), end}});
        text = {end, text.end()};
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    }
    return found;
}

std::optional<std::uint64_t> parse_number(std::string_view text, int base) {
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
        base = 16;
    }
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    return number;
}

bool natural_less(const std::string& a, const std::string& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", singular);
    return fmt::format("{} {}{}", fmt::group_digits(count), plural.empty() ? singular : plural,
                       plural.empty() ? "s" : "");
}

}  // namespace weft
