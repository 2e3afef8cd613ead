#include "config/options/settings.hpp"

#include <getopt.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "config/files/spelling.hpp"
#include "config/options/unknown_keys.hpp"

namespace weft {
namespace {

// For a long flag, getopt returns this plus the index of its row. That is above every short flag's letter.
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
    std::string_view name = divide(word, "= \t").before;
    name = name.substr(0, name.find("0x"));  // a secret key may follow with no blank, and must not be shown
    const auto meant = likely_meant(name.substr(std::min(name.find_first_not_of('-'), name.size())), flags.long_names);
    return {"E5010", fmt::format("{} is not a flag, or could be short for several.", cited(name)),
            meant ? fmt::format("Did you mean --{}?", *meant) : "--help lists the flags."};
}

Setting flag_setting(const Option& row, const char* argument) {
    if (row.argument.empty()) return {&row, std::string(row.implied)};
    const bool bare_hex = row.argument == "HEX" && !lower_case(argument).starts_with("0x");
    return {&row, fmt::format("{}{}", bare_hex ? "0x" : "", argument)};
}

constexpr std::string_view after_key = " \t=:";

// Reports a security setting in the middle of a line, as when two lines were joined or a prompt was pasted with it. It
// would otherwise be lost silently.
bool hides_security_setting(Source& source, std::string_view line) {
    const auto all = words(line, after_key);
    const auto hidden = std::find_if(all.begin() + (all.empty() ? 0 : 1), all.end(), is_security_setting);
    if (hidden == all.end()) return false;
    Place place = source.place_of(*hidden);
    place.text.clear();
    source.report({"E5041", fmt::format("{} is not at the start of its line.", *hidden),
                   "Give it a line of its own, or put # before it if it is a remark.", place});
    return true;
}

Setting file_setting(const Source& source, const Option& row, std::string_view text) {
    Setting setting{&row, std::string(text), source.place_of(text)};
    // Quote the line only up to the end of the value, since a remark after it may hold an old secret key. Quote nothing
    // of a secret key's line.
    setting.place.text.resize(
        row.value.secret ? 0 : std::min(setting.place.text.size(), setting.place.column - 1 + text.size()));
    return setting;
}

void report_overruled(Source& source, std::span<const Setting> settings) {
    std::map<std::pair<const Option*, std::optional<std::uint64_t>>, const Setting*> last;
    for (const Setting& setting : settings) {
        const auto sl =
            setting.option->value.is_per_sl ? parse_c_number(divide(setting.text, " \t").before) : std::nullopt;
        const Setting* before = std::exchange(last[{setting.option, sl}], &setting);
        const Effect effect = setting.option->effect;
        if (before == nullptr || effect == Effect::absent || effect == Effect::not_needed || setting.option->adds_up ||
            value::same(before->text, setting.text))
            continue;
        source.report(
            {"W5042",
             fmt::format("line {} sets {} again, so this line has no effect.", setting.place.line, setting.option->key),
             "The last line counts. Remove the one that you do not mean.", before->place});
    }
}

// NVIDIA's manager has newer keys for two of OpenSM's.
void take_nvidia_keys(const NvidiaKeys& nvidia, std::span<const Option> table, std::vector<Setting>& settings) {
    const auto add = [&](std::vector<Setting>::iterator at, std::string_view key, std::string_view text) {
        settings.insert(at, {&*std::ranges::find(table, key, &Option::key), std::string(text)});
    };
    std::erase_if(settings,
                  [](const Setting& one) { return one.option->key == "fdr10" && value::same(one.text, "255"); });
    if (nvidia.fdr10() != "1") add(settings.begin(), "fdr10", nvidia.fdr10());
    if (nvidia.limits_rates_to_original()) add(settings.end(), "use_original_extended_sa_rates_only", "TRUE");
}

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
        if (code == 1 && copies[at].empty()) continue;  // an unset variable in a launch script
        if (code == 1 || code == -1) {
            found.push_back({"E5011", fmt::format("word {} of the command line belongs to no flag.", at),
                             "--help lists the flags and their arguments."});
            if (code == -1) break;
        } else if (code == ':') {
            found.push_back({"E5012", fmt::format("{} needs an argument.", cited(copies[at])), "--help says which."});
        } else if (code == '?') {
            found.push_back(unknown_flag(copies[at], flags));
            break;  // the next word could be its argument, and a secret
        } else {
            const Option& row = code >= first_row_code ? table[code - first_row_code]
                                                       : *std::ranges::find(table, code, &Option::letter);
            settings.push_back(flag_setting(row, optarg));
        }
    }
    return settings;
}

std::string_view value_in(std::string_view rest) {
    rest.remove_prefix(std::min(rest.find_first_not_of(after_key), rest.size()));
    const std::size_t close = rest.starts_with('"') ? rest.find('"', 1) : 0;
    for (const std::string_view remark : {" ;", "\t;", " // ", "\t// "})
        rest = rest.substr(0, rest.find(remark, close));
    return unquoted(unpunctuated(rest));
}

OptionsFile read_options_file(Source& source, std::span<const Option> table) {
    std::vector<std::string_view> keys;
    for (const Option& row : table) keys.push_back(row.key);
    OptionsFile file;
    UnknownKeys unknown(source, table, file.tolerable_errors);
    for (const Line& line : source.statements()) {
        if (source.is_hopeless()) break;
        if (line.text.starts_with(';') || line.text.starts_with("//") || hides_security_setting(source, line.text))
            continue;
        const std::string_view key = line.text.substr(0, line.text.find_first_of(after_key, 1));
        const std::string_view text = value_in(line.text.substr(key.size()));
        if (const auto row = find_word(key, keys))
            file.settings.push_back(file_setting(source, table[*row], text));
        else
            unknown.add(key, key.size() < line.text.size() ? text : key);
    }
    unknown.summarise();
    report_overruled(source, file.settings);
    take_nvidia_keys(unknown.nvidia(), table, file.settings);
    return file;
}

Result<Done> apply(const Setting& setting) {
    const Option& row = *setting.option;
    if (row.value.set(setting.text)) return Done{};
    const std::string name = setting.place.file.empty() ? row.flag_names(" or ") : row.key;
    // Hide the values of all m_key settings: the M_Key itself is easily written after m_key_protection_level by
    // mistake.
    const bool secret = row.value.secret || row.key.starts_with("m_key");
    Place place = setting.place;
    if (secret) place.text.clear();
    std::string fault = setting.text.empty() ? "has no value" : "cannot be " + (secret ? "that" : cited(setting.text));
    if (row.value.flaw && !setting.text.empty()) fault += ": " + row.value.flaw(setting.text);
    return Diagnostic{"E5016", fmt::format("{} {}.", name, fault), fmt::format("Write {}.", row.value.expected), place};
}

}  // namespace weft
