#include "config/options/unknown_keys.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "config/files/spelling.hpp"

namespace weft {
namespace {

constexpr unsigned most_unknown_keys = 1000;
constexpr std::size_t most_keys_named = 10;

// Names that people wrongly give to the security settings, as prefixes without underscores, each with the real key.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> other_names{{
    {"partitionenforce", "part_enforce"},
    {"partition", "partition_config_file"},
    {"partconf", "partition_config_file"},
    {"pkeyfile", "partition_config_file"},
    {"pkeyconf", "partition_config_file"},
    {"mkeyprot", "m_key_protection_level"},
    {"mkeylease", "m_key_lease_period"},
    {"mkeyper", "m_key_per_port"},
    {"mkey", "m_key"},
    {"smkey", "sm_key"},
    {"sakey", "sa_key"},
    {"allowed", "allowed_sm_guids"},
}};

std::string letters_of(std::string_view key) {
    std::string letters = lower_case(key);
    std::erase_if(letters, [](char letter) { return !absl::ascii_isalnum(letter); });
    return letters;
}

// The start of the key that is safe to show. It ends before anything that could be a secret: a long number, or a
// character that no key has.
std::string_view harmless_part(std::string_view key) {
    if (parse_number(key, 16)) return {};
    std::size_t end = 0;
    for (; end < std::min<std::size_t>(key.size(), 60); ++end) {
        const std::string_view rest = key.substr(end);
        const bool is_number = rest.starts_with("0x") || rest.starts_with("0X") ||
                               (rest.size() >= 6 && parse_number(rest.substr(0, 6), 16)) ||
                               (rest.size() >= 3 && parse_number(rest.substr(0, 3)));
        if (is_number || !absl::ascii_isgraph(key[end])) break;
    }
    return key.substr(0, end);
}

// The real key, if the word is its flag, or differs from it only in punctuation, or is its beginning or its end.
std::optional<std::string_view> key_by_other_name(std::string_view word, std::span<const Option> table) {
    const std::string letters = letters_of(word), lowered = lower_case(word);
    std::vector<std::string_view> longer;
    for (const Option& row : table) {
        if (row.key.empty()) continue;
        const auto is_same = [&](const std::string& name) { return letters_of(name) == letters; };
        if (is_same(row.key) || std::ranges::any_of(row.long_flags, is_same) || word == std::string{'-', row.letter})
            return row.key;
        if (row.key.starts_with(lowered + '_') || row.key.ends_with('_' + lowered)) longer.push_back(row.key);
    }
    if (longer.size() == 1) return longer[0];
    for (const auto& [beginning, key] : other_names)
        if (letters.starts_with(beginning)) return key;
    return std::nullopt;
}

std::optional<std::string_view> key_mistyped(std::string_view word, std::span<const Option> table) {
    std::vector<std::string_view> keys;
    for (const Option& row : table)
        if (!row.key.empty()) keys.push_back(row.key);
    return likely_meant(word, keys);
}

}  // namespace

void UnknownKeys::add(std::string_view key, std::string_view value) {
    const std::string_view shown = harmless_part(key);
    Place place = source_->place_of(key);
    place.text.resize(std::min(place.text.size(), place.column - 1 + shown.size()));
    if (++count_ > most_unknown_keys)
        return source_->report({"E5013", fmt::format("more than {} keys are unknown.", most_unknown_keys),
                                "Check that this is an options file.", place});
    if (shown == key && nvidia_.add(key, value)) return;

    const auto mistyped = key_mistyped(key, table_);
    const auto meant = mistyped ? mistyped : key_by_other_name(key, table_);
    if (!meant) {
        if (!value::is_off(value))
            unrecognised_.push_back(shown == key ? std::string(key) : fmt::format("line {}", place.line));
        return;
    }
    const std::string cause = fmt::format("'{}{}' is not a key.", shown, shown == key ? "" : "...");
    const std::string remedy = fmt::format("Did you mean '{}'?", *meant);
    const Diagnostic error{"E5014", cause, remedy, place};
    const bool loses_nothing =
        !mistyped && value::is_off(value) && (*meant != "allowed_sm_guids" || value == value::none);
    if (is_security_setting(*meant) && loses_nothing) return;
    if (is_security_setting(*meant))
        source_->report(error);
    else if (mistyped)
        tolerable_errors_->push_back(error);
    else
        source_->report({"W5018", cause, remedy + " This line has no effect, in OpenSM either.", place});
}

void UnknownKeys::summarise() {
    nvidia_.summarise();
    if (unrecognised_.empty()) return;
    const std::size_t named = std::min(unrecognised_.size(), most_keys_named);
    source_->report(
        {"W5019",
         fmt::format("Weft knows no such keys, so these lines have no effect: {}{}.",
                     fmt::join(std::span(unrecognised_).first(named), ", "),
                     named < unrecognised_.size() ? fmt::format(" and {} more", unrecognised_.size() - named) : ""),
         "Check their spelling against the file that `weftd -c FILE` writes.",
         {.file = source_->name()}});
}

}  // namespace weft
