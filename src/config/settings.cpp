#include "config/settings.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

namespace weft {
namespace {

// getopt returns a long flag as its row's number, past all letters.
constexpr int first_row_code = 256;

struct FlagTables {
    std::string letters = "-:";  // report stray words in place, and missing arguments apart from unknown flags
    std::vector<option> long_flags;
    std::vector<std::string_view> long_names;

    explicit FlagTables(std::span<const Option> table) {
        for (int code = first_row_code; const Option& row : table) {
            if (row.letter != 0) letters += fmt::format("{}{}", row.letter, row.argument.empty() ? "" : ":");
            for (const std::string& flag : row.long_flags) {
                long_flags.push_back({flag.c_str(), row.argument.empty() ? no_argument : required_argument, {}, code});
                long_names.push_back(flag);
            }
            ++code;
        }
        long_flags.emplace_back();
    }
};

Diagnostic unknown_flag(std::string_view word, const FlagTables& flags) {
    const std::string_view name = divide(word, "=").before;
    const auto meant = likely_meant(name.substr(std::min(name.find_first_not_of('-'), name.size())), flags.long_names);
    return {"E5010", fmt::format("{} is not a flag, or could be short for several.", cited(name)),
            meant ? fmt::format("Did you mean --{}?", *meant) : "--help lists the flags."};
}

Setting flag_setting(const Option& row, const char* argument) {
    if (row.argument.empty()) return {&row, std::string(row.implied)};
    const bool bare_hex = row.argument == "HEX" && !lower_case(argument).starts_with("0x");
    return {&row, fmt::format("{}{}", bare_hex ? "0x" : "", argument)};
}

// What NVIDIA's manager does and Weft does not, by the beginnings of its keys.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> foreign_features{{
    {"adaptive routing", "ar_ enable_ar_ cache_ar_ adv_routing shield_ pfrn_ hbf_ adaptive_ dfp_ fast_recovery"},
    {"health monitoring", "hm_"},
    {"congestion control", "mlnx_congestion congestion_control_ ppcc_ cc_key_"},
    {"vendor keys", "vs_ n2n_ key_mgr"},
    {"virtual ports", "virt_ enable_virt aguid_ sm_assign_guid"},
    {"SHARP", "sharp_"},
    {"router policy", "rtr_ router_"},
    {"tenants", "tenants_"},
    {"other", "sm_db_dump force_link_speed_ext2"},
}};

std::optional<std::string_view> foreign_feature(std::string_view key) {
    for (const auto& [feature, beginnings] : foreign_features)
        if (std::ranges::any_of(words(beginnings), [key](auto beginning) { return key.starts_with(beginning); }))
            return feature;
    return std::nullopt;
}

// The keys that are not in the table.
class UnknownKeys {
public:
    UnknownKeys(Source& source, std::span<const std::string_view> known) : source_(&source), known_(known) {}

    void add(std::string_view key, std::string_view value) {
        const auto feature = foreign_feature(key);
        // The value could be a secret, so the line is shown only up to it.
        Place place = source_->place_of(key);
        place.text.resize(std::min(place.text.size(), place.column - 1 + key.size()));
        if (++count_ > most) {
            source_->report({"E5013", fmt::format("more than {} keys are unknown.", most),
                             "Check that this is an options file.", place});
        } else if (const auto meant = feature ? std::nullopt : likely_meant(key, known_)) {
            source_->report(
                {"E5014", fmt::format("{} is not a key.", cited(key)), suggestion(key, {&*meant, 1}), place});
        } else if (!value::is_off(value)) {
            // A line that is only a number could be a secret too.
            by_feature_[feature.value_or("other")].insert(parse_c_number(key) ? "a number" : key.substr(0, 60));
        }
    }

    void summarise() {
        std::vector<std::string> groups;
        groups.reserve(by_feature_.size());
        for (const auto& [feature, keys] : by_feature_)
            groups.push_back(fmt::format("{} ({})", feature, fmt::join(keys, ", ")));
        if (groups.empty()) return;
        source_->report(
            {"W5015",
             fmt::format("these settings ask for something that Weft does not do: {}.", fmt::join(groups, "; ")),
             "They are not in effect. Remove them to end this warning.",
             {.file = source_->name()}});
    }

private:
    static constexpr unsigned most = 1000;

    Source* source_;
    std::span<const std::string_view> known_;
    std::map<std::string_view, std::set<std::string_view>> by_feature_;
    unsigned count_ = 0;
};

}  // namespace

std::vector<Setting> read_command_line(const Arguments& arguments, std::span<const Option> table, Diagnostics& found) {
    const FlagTables flags(table);
    Arguments copies{"weftd"};
    for (const std::string& argument : arguments) copies.push_back(argument == "-?" ? "-h" : argument);
    std::vector<char*> pointers;
    for (std::string& copy : copies) pointers.push_back(copy.data());
    const int count = static_cast<int>(pointers.size());
    pointers.push_back(nullptr);

    static std::mutex getopt_state;
    const std::scoped_lock lock(getopt_state);
    optind = 0;
    std::vector<Setting> settings;
    for (int at = 1; at < count; at = optind) {
        const int code = getopt_long_only(count, pointers.data(), flags.letters.c_str(), flags.long_flags.data(), {});
        if (code == -1 && optind == count) break;
        if (code == 1 || code == -1) {
            found.push_back({"E5011", fmt::format("word {} of the command line belongs to no flag.", at),
                             "--help lists the flags and their arguments."});
            if (code == -1) break;
        } else if (code == ':') {
            found.push_back({"E5012", fmt::format("{} needs an argument.", cited(copies[at])), "--help says which."});
        } else if (code == '?') {
            found.push_back(unknown_flag(copies[at], flags));
            break;  // what follows could be its argument
        } else {
            const Option& row = code >= first_row_code ? table[code - first_row_code]
                                                       : *std::ranges::find(table, code, &Option::letter);
            settings.push_back(flag_setting(row, optarg));
        }
    }
    return settings;
}

std::vector<Setting> read_options_file(Source& source, std::span<const Option> table) {
    std::vector<std::string_view> keys;
    for (const Option& row : table) keys.push_back(row.key);
    UnknownKeys unknown(source, keys);
    std::vector<Setting> settings;
    for (const Line& line : source.statements()) {
        if (source.is_hopeless()) break;
        auto [key, text, divided] = divide(line.text, " \t=:");
        if (text.starts_with('=')) text = trimmed(text.substr(1));
        if (const auto row = key.empty() ? std::nullopt : find_word(key, keys)) {
            settings.push_back({&table[*row], std::string(unquoted(text)), source.place_of(text)});
            if (table[*row].value.secret) settings.back().place.text.clear();
        } else {
            unknown.add(key, divided ? text : key);
        }
    }
    unknown.summarise();
    return settings;
}

Result<Done> apply(const Setting& setting) {
    const Option& row = *setting.option;
    if (row.value.set(setting.text)) return Done{};
    const std::string name = setting.place.file.empty() ? row.flag_names(" or ") : row.key;
    return Diagnostic{"E5016", fmt::format("{} cannot be {}.", name, row.value.secret ? "that" : cited(setting.text)),
                      fmt::format("Write {}.", row.value.expected), setting.place};
}

}  // namespace weft
