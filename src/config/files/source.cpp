#include "config/files/source.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "config/files/spelling.hpp"

namespace weft {
namespace {

constexpr unsigned most_messages = 100;
constexpr std::size_t longest_shown_line = 1 << 16;

std::string_view without_comment(std::string_view line) {
    for (std::size_t at = line.find_first_of("#\""); at != std::string_view::npos;
         at = line.find_first_of("#\"", at + 1)) {
        if (line[at] == '#') return line.substr(0, at);
        if (const std::size_t close = line.find('"', at + 1); close != std::string_view::npos) at = close;
    }
    return line;
}

// Characters that pasting leaves in a file, each with its plain replacement.
constexpr std::array<std::pair<std::string_view, std::string_view>, 26> lookalikes{{
    {"\u00A0", " "},  {"\u2000", " "},  {"\u2001", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2004", " "},
    {"\u2005", " "},  {"\u2006", " "},  {"\u2007", " "}, {"\u2008", " "}, {"\u2009", " "}, {"\u200A", " "},
    {"\u202F", " "},  {"\u205F", " "},  {"\u3000", " "}, {"\u00AD", ""},  {"\u200B", ""},  {"\u200E", ""},
    {"\u200F", ""},   {"\u2060", ""},   {"\uFEFF", ""},  {"\u2018", "'"}, {"\u2019", "'"}, {"\u201C", "\""},
    {"\u201D", "\""}, {"\u2028", "\n"},
}};

std::string with_plain_marks(std::string_view text) {
    std::string plain;
    bool quoted = false;
    for (bool after_ascii = true; !text.empty();) {
        const char next = text.front();
        const bool is_ascii = absl::ascii_isascii(next);
        const auto begins = [text](const auto& entry) { return text.starts_with(entry.first); };
        const auto* known = is_ascii || quoted ? lookalikes.end() : std::ranges::find_if(lookalikes, begins);
        if (known != lookalikes.end())
            plain += known->second;
        else  // by itself, 0xA0 is the no-break space of Windows
            plain += next == '\xA0' && after_ascii && !quoted ? ' ' : next;
        text.remove_prefix(known != lookalikes.end() ? known->first.size() : 1);
        quoted = next != '\n' && next != '\r' && quoted != (next == '"');
        after_ascii = is_ascii;
    }
    return plain;
}

}  // namespace

std::string_view up_to_secret(std::string_view text) {
    const std::string lowered = lower_case(text);
    std::size_t end = text.size();
    for (const std::string_view name : words("m_key mkey sa_key sakey cc_key cckey vs_key n2n_key key_mgr_seed"))
        for (std::size_t at = lowered.find(name); at < end; at = lowered.find(name, at + 1))
            if (lowered[at + name.size()] != '_') end = std::min(end, at + name.size());
    return text.substr(0, end);
}

Source::Source(std::string name, std::string_view text, Diagnostics& found)
    : name_(std::move(name)), text_(text), found_(&found) {
    if (!std::ranges::all_of(text, absl::ascii_isascii)) text_ = plain_ = with_plain_marks(text);
    lines_ = lines(text_);
    for (const Line& line : lines_)
        if (const std::string_view said = trimmed(without_comment(line.text)); !said.empty())
            statements_.push_back({line.number, said});
}

std::size_t Source::line_of(std::string_view part) const {
    const auto start = [](const Line& line) { return line.text.data(); };
    return std::ranges::upper_bound(lines_, part.data(), {}, start) - lines_.begin();
}

Place Source::place_of(std::string_view part) const {
    const std::size_t number = line_of(part);
    if (number == 0) return {.file = name_};
    const std::string_view line = lines_[number - 1].text;
    const auto column = static_cast<std::size_t>(part.data() - line.data()) + 1;
    return {name_, number, column, std::string(line.size() <= longest_shown_line ? up_to_secret(line) : "")};
}

void Source::report(Code code, std::string_view part, std::string cause, std::string remedy) {
    if ((code.is_warning() ? warnings_ : errors_) < most_messages)
        report({code, std::move(cause), std::move(remedy), place_of(part)});
}

void Source::report(Diagnostic diagnostic) {
    unsigned& count = diagnostic.code.is_warning() ? warnings_ : errors_;
    if (count >= most_messages) return;
    found_->push_back(std::move(diagnostic));
    if (++count == most_messages)
        found_->push_back({"W5001",
                           fmt::format("more than {} such messages; the rest are not shown.", most_messages - 1),
                           "Check that this is the file you meant.",
                           {.file = name_}});
}

bool Source::is_hopeless() const { return errors_ >= most_messages; }

Result<std::uint64_t> Source::try_number(std::string_view part, std::string_view what, std::uint64_t least,
                                         std::uint64_t most) const {
    const auto value = parse_c_number(part);
    if (value && *value >= least && *value <= most) return *value;
    std::string remedy = most > 4096 ? fmt::format("Write a number from {:#x} to {:#x}.", least, most)
                                     : fmt::format("Write a number from {} to {}.", least, most);
    if (const auto hex = parse_number(part, 16); !value && hex >= least && hex <= most)
        remedy = fmt::format("If it is hexadecimal, write 0x{}.", part.substr(0, 32));
    return Diagnostic{
        "E5002", part.empty() ? fmt::format("{} is missing.", what) : fmt::format("{} is not {}.", cited(part), what),
        std::move(remedy), place_of(part)};
}

std::optional<std::uint64_t> Source::number(std::string_view part, std::string_view what, std::uint64_t least,
                                            std::uint64_t most) {
    const auto value = try_number(part, what, least, most);
    if (value) return *value;
    report(value.error());
    return std::nullopt;
}

void Source::report_unknown(std::string_view word, std::string_view what, std::span<const std::string_view> choices) {
    report("E5003", word, fmt::format("{} is not {}.", cited(word), what), suggestion(word, choices));
}

Mtu read_mtu(Source& source, std::string_view text) {
    const std::uint64_t given = parse_c_number(text).value_or(0);
    for (std::uint8_t code = 1; is_valid(Mtu{code}); ++code)
        if (given == code || given == bytes_of(Mtu{code})) return Mtu{code};
    source.report("E5004", text, fmt::format("{} is not an MTU.", cited(text)),
                  "Write 256, 512, 1024, 2048 or 4096, or their codes 1 to 5. IPoIB's own 2044 is 2048 here.");
    return Mtu::bytes2048;
}

std::uint8_t read_rate_code(Source& source, std::string_view text) {
    if (const auto code = parse_c_number(text); code && is_rate_code(*code)) return *code;
    source.report("E5005", text, fmt::format("{} is not the code of a rate.", cited(text)),
                  "Codes are 2 to 25: 3 is 10 Gb/s, 6 is 20, 7 is 40, 12 is 56, 16 is 100, 17 is 200, 21 is 400.");
    return 3;
}

std::optional<std::uint64_t> parse_c_number(std::string_view text) {
    return parse_number(text, text.starts_with('0') ? 8 : 10);
}

Halves divide(std::string_view text, std::string_view separators) {
    const std::size_t at = text.find_first_of(separators);
    if (at == std::string_view::npos) return {trimmed(text), text.substr(text.size())};
    return {trimmed(text.substr(0, at)), trimmed(text.substr(at + 1)), true};
}

std::string_view unquoted(std::string_view text) {
    const bool enclosed = text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
    return enclosed ? text.substr(1, text.size() - 2) : text;
}

std::string_view unpunctuated(std::string_view text) { return text.substr(0, text.find_last_not_of(",; \t") + 1); }

std::string cited(std::string_view text) {
    constexpr std::size_t most = 60;
    const std::string_view shown = up_to_secret(text.substr(0, most));
    return fmt::format("'{}{}'", shown, shown.size() < text.size() ? "..." : "");
}

}  // namespace weft
