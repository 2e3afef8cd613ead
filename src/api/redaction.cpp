#include "api/redaction.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "config/files/source.hpp"
#include "config/options/option_table.hpp"

namespace weft::api {
namespace {

constexpr std::string_view hidden_mark = "[hidden]";
// A lesser key, such as the default of 1, is like any LID or count. To hide those would only show what it is.
constexpr std::uint64_t least_distinct_key = 0x1'0000;
// A spelling as long as this does not turn up by chance.
constexpr std::size_t unmistakable_length = 12;
constexpr std::size_t longest_secret_file = std::size_t{1} << 20;

// Whether a short spelling at this place is just a part of a longer number, or a number in JSON.
bool is_coincidence(std::string_view text, std::size_t at, std::size_t length) {
    if (length >= unmistakable_length) return false;
    std::string_view before = text.substr(0, at);
    if (before.ends_with("\":") && !before.ends_with("\\\":")) return true;
    while (before.ends_with('0')) before.remove_suffix(1);
    if (before.size() > 1 && before.ends_with('.') && absl::ascii_isdigit(before[before.size() - 2])) return true;
    return (!before.empty() && absl::ascii_isxdigit(before.back())) ||
           (at + length < text.size() && absl::ascii_isxdigit(text[at + length]));
}

std::string printable_with_tabs(std::string_view line) {
    std::vector<std::string> cells = absl::StrSplit(std::string(line), '\t');
    for (std::string& cell : cells) cell = printable(cell);
    return absl::StrJoin(cells, "\t");
}

std::string without_named_key(std::string_view line) {
    const std::string_view shown = up_to_secret(line);
    if (std::ranges::none_of(line.substr(shown.size()), absl::ascii_isdigit)) return printable_with_tabs(line);
    return fmt::format("{} {}", printable_with_tabs(shown), hidden_mark);
}

std::string without_long_numbers(std::string line) {
    constexpr std::size_t shortest = 5;
    constexpr const char* digits = "0123456789abcdefABCDEF";
    for (std::size_t at = 0; (at = line.find_first_of(digits, at)) != std::string::npos;) {
        const std::size_t length = std::min(line.find_first_not_of(digits, at), line.size()) - at;
        if (length >= shortest) line.replace(at, length, hidden_mark);
        at += length >= shortest ? hidden_mark.size() : length;
    }
    return line;
}

}  // namespace

Redactor::Redactor(const Config* config) : knows_secrets_(config != nullptr) {
    if (config == nullptr) return;
    Loaded loaded{.config = *config};
    for (const Option& option : option_table(loaded))
        if (option.value.secret) add_key(parse_number(option.value.get()).value_or(0));
    for (const auto& [name, setting] : config->unused_settings)
        if (name.ends_with("key") || name.ends_with("seed")) add_key(parse_number(setting).value_or(0));
    for (const std::string& file : {config->api.token_file, config->api.private_key_file})
        if (const auto text = read_text_file(file, longest_secret_file))
            for (const Line& line : lines(*text)) add_text(trimmed(line.text));
    std::ranges::sort(spellings_, std::greater(), &std::string::size);
}

void Redactor::add_key(std::uint64_t key) {
    if (key < least_distinct_key) return;
    // OpenSM has long read some keys in the host's byte order, so people write them both ways.
    for (const std::uint64_t number : {key, std::uint64_t{__builtin_bswap64(key)}}) {
        if (number < least_distinct_key) continue;
        spellings_.insert(spellings_.end(),
                          {fmt::format("{:x}", number), fmt::format("{:o}", number), fmt::to_string(number)});
        for (const int group : {2, 4, 8}) {
            const std::vector<std::string> groups =
                absl::StrSplit(fmt::format("{:016x}", number), absl::ByLength(group));
            for (const char* between : {":", "-", "_", " ", "."}) spellings_.push_back(absl::StrJoin(groups, between));
        }
    }
}

void Redactor::add_text(std::string_view secret) {
    if (secret.size() < unmistakable_length) return;
    const std::string plain(secret);
    for (const std::string& spelling : {plain, absl::Base64Escape(plain), absl::Base64Escape("admin:" + plain)})
        spellings_.push_back(lower_case(spelling));
}

std::string Redactor::answer(std::string text) const {
    std::string lowered = lower_case(text);
    for (const std::string& spelling : spellings_) {
        std::string kept;
        std::size_t copied = 0;
        for (std::size_t at = lowered.find(spelling); at != std::string::npos;
             at = lowered.find(spelling, std::max(at + 1, copied))) {
            if (is_coincidence(lowered, at, spelling.size())) continue;
            kept.append(text, copied, at - copied).append(hidden_mark);
            copied = at + spelling.size();
        }
        if (copied == 0) continue;
        text = kept.append(text, copied);
        lowered = lower_case(text);
    }
    return text;
}

std::string Redactor::messages(std::string_view text) const {
    std::string kept;
    for (const Line& line : lines(text)) {
        // A line that a message quotes from a file has a bar before it, after blanks or the log's own margin.
        if (line.text.starts_with("| ") || line.text.find(" | ") != std::string_view::npos) {
            kept += fmt::format("{}| {}\n", without_named_key(line.text.substr(0, line.text.find("| "))), hidden_mark);
            continue;
        }
        kept += without_named_key(line.text) + '\n';
    }
    return knows_secrets_ ? answer(std::move(kept)) : without_long_numbers(std::move(kept));
}

std::string Redactor::policy_file(std::string_view text) const {
    std::string kept;
    for (const Line& line : lines(text)) {
        const std::size_t comment = line.text.find('#');
        kept += without_named_key(line.text.substr(0, comment)) + (comment == std::string_view::npos ? "\n" : "#\n");
    }
    return answer(std::move(kept));
}

}  // namespace weft::api
