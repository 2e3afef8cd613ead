// A forgiving scanner for the output of InfiniBand tools, which may have been pasted from a terminal or a web page.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace weft {

// Calls `visit` with each line until it returns false. Unlike lines(), it never holds a list of all the lines of a huge
// text.
void for_each_line(std::string_view text, auto&& visit) {
    for (std::size_t lines_before = 0; !text.empty();) {
        std::size_t end = std::min(text.find_first_of("\r\n", 1 << 20), text.size() - 1);
        if (text.substr(end).starts_with("\r\n")) ++end;
        const std::vector<Line> some = lines(text.substr(0, end + 1));
        for (const Line& line : some)
            if (!visit(Line{lines_before + line.number, line.text})) return;
        lines_before += some.size();
        text.remove_prefix(end + 1);
    }
}

// Reads one line from left to right, skipping blanks and ignoring letter case. A call that finds no match consumes
// nothing.
class Cursor {
public:
    explicit Cursor(std::string_view text) : rest_(trimmed(text)) { skip(0); }

    [[nodiscard]] std::string_view rest() const { return rest_; }

    bool take(std::string_view literal) {
        if (!equal_ignoring_case(rest_.substr(0, literal.size()), literal)) return false;
        skip(literal.size());
        return true;
    }

    // Moves to just after the next `literal`.
    bool take_through(std::string_view literal) { return take_within(literal, rest_.size()); }

    // The same, if at most `reach` bytes come before it.
    bool take_within(std::string_view literal, std::size_t reach) {
        for (Cursor ahead = *this; !ahead.rest_.empty() && rest_.size() - ahead.rest_.size() <= reach; ahead.skip(1))
            if (ahead.take(literal)) {
                *this = ahead;
                return true;
            }
        return false;
    }

    // Hexadecimal after 0x, otherwise in the given base.
    std::optional<std::uint64_t> number(int base = 10) {
        Cursor digits = *this;
        if (digits.take("0x")) base = 16;
        std::uint64_t value = 0;
        const auto [end, error] = std::from_chars(digits.rest_.begin(), digits.rest_.end(), value, base);
        if (error != std::errc{}) return std::nullopt;
        skip(end - rest_.begin());
        return value;
    }

    // A number between two literals, such as "[12]".
    std::optional<std::uint64_t> number_in(std::string_view before, std::string_view after, int base = 10) {
        Cursor ahead = *this;
        const auto value = ahead.take(before) ? ahead.number(base) : std::nullopt;
        if (!value || !ahead.take(after)) return std::nullopt;
        *this = ahead;
        return value;
    }

    std::string_view word() { return skip(std::min(rest_.find_first_of(" \t\xC2\x1B"), rest_.size())); }

    // Up to the next quote.
    std::optional<std::string_view> quoted() { return quoted_to(rest_.find('"', 1)); }
    // Up to the last quote of the line, for text that may itself hold quotes.
    std::optional<std::string_view> quoted_greedily() { return quoted_to(rest_.rfind('"')); }

private:
    // The length in bytes of the blank at the front, or 0. No-break spaces and a terminal's colour codes count as
    // blanks.
    [[nodiscard]] std::size_t leading_blank() const {
        if (rest_.starts_with("\x1B["))
            return std::min(rest_.find_first_not_of("0123456789;?", 2), rest_.size() - 1) + 1;
        return rest_.starts_with("\xC2\xA0") ? 2 : std::size_t{rest_.starts_with(' ') || rest_.starts_with('\t')};
    }

    std::string_view skip(std::size_t count) {
        const std::string_view skipped = rest_.substr(0, count);
        rest_.remove_prefix(count);
        while (const std::size_t blank = leading_blank()) rest_.remove_prefix(blank);
        return skipped;
    }

    std::optional<std::string_view> quoted_to(std::size_t end) {
        if (!rest_.starts_with('"') || end == 0 || end == std::string_view::npos) return std::nullopt;
        return skip(end + 1).substr(1, end - 1);
    }

    std::string_view rest_;
};

}  // namespace weft
