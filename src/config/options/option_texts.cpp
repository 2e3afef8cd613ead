// The option table as people read it: --help, a new opensm.conf, and the reference page.
#include "base/text.hpp"
#include "config/options/option_table.hpp"
#include "config/options/settings.hpp"

namespace weft {
namespace {

bool works(const Option& option) { return option.effect == Effect::live || option.effect == Effect::at_start; }

std::string explanation(const Option& option) {
    if (works(option)) return option.help;
    return (option.effect == Effect::not_needed ? "Not needed. " : "Not in effect. ") + option.help;
}

std::string flag_usage(const Option& option) {
    return fmt::format("{}{}{}", option.flag_names(), option.argument.empty() ? "" : " ", option.argument);
}

std::string wrapped(std::string_view text, std::string_view margin) {
    constexpr std::size_t width = 100;
    std::string all;
    std::string line(margin);
    for (const std::string_view word : words(text)) {
        if (line.size() + word.size() >= width) all += std::exchange(line, margin) + '\n';
        line += fmt::format(" {}", word);
    }
    return all + line + '\n';
}

// Joins what `describe` makes of each row, with a heading for each topic. Rows for which it returns nothing are left
// out.
std::string by_topic(Loaded loaded, fmt::format_string<std::string_view&> heading,
                     std::string (*describe)(const Option&)) {
    std::string text;
    std::string_view topic;
    for (const Option& option : option_table(loaded)) {
        const std::string entry = describe(option);
        if (!entry.empty() && std::exchange(topic, option.topic) != option.topic) text += fmt::format(heading, topic);
        text += entry;
    }
    return text;
}

std::string usage_entry(const Option& option) {
    if (!option.has_flag()) return {};
    std::string help = explanation(option);
    if (works(option) && !option.argument.empty() && !value::is_off(option.value.get()))
        help += fmt::format(" Default: {}.", option.value.get());
    return fmt::format("  {}\n{}", flag_usage(option), wrapped(help, "       "));
}

std::string file_entry(const Option& option) {
    if (option.key.empty()) return {};
    std::string setting = option.value.get();
    if (setting.find('#') != std::string::npos || value_in(setting) != setting)
        setting = fmt::format("\"{}\"", setting);
    // OpenSM complains of keys that it lacks, so those stay comments until they are used.
    Loaded defaults;
    const auto is_default = [&](const Option& row) { return row.key == option.key && row.value.get() == setting; };
    const bool hidden =
        option.help.ends_with("Not in OpenSM.") && std::ranges::any_of(option_table(defaults), is_default);
    if (option.value.is_per_sl) setting = fmt::to_string(fmt::join(words(setting, ","), "\n" + option.key + " "));
    return fmt::format("\n{}{}{} {}\n", wrapped(explanation(option), "#"), hidden ? "#" : "", option.key, setting);
}

std::string reference_entry(const Option& option) {
    const auto code = [](const std::string& text) { return text.empty() ? text : fmt::format("`{}`", text); };
    const bool has_value = !option.key.empty() || !option.argument.empty();
    return fmt::format("| {} | {} | {} | {}{} |\n", code(option.key), code(flag_usage(option)),
                       code(has_value ? option.value.get() : ""), explanation(option),
                       option.effect == Effect::at_start && !option.key.empty() ? " Needs a restart." : "");
}

}  // namespace

std::string usage_text() {
    return "Usage: weftd [FLAG...]\n\nAn InfiniBand subnet manager that takes OpenSM's flags and files. It needs none "
           "of them.\n`weftd -c FILE` writes the settings that have no flag, with their explanations.\n" +
           by_topic({}, "\n{}:\n", usage_entry);
}

std::string options_file_text(const Config& config) {
    return "# Settings for weftd, in the format of opensm.conf. (null) means none.\n" +
           by_topic({.config = config}, "\n#\n# {}\n#\n", file_entry);
}

std::string options_reference() {
    return R"(# Options

`weftd` takes every flag of `opensm` and every key of `opensm.conf`. A flag wins over the file, and the file over the
environment. `OSM_CACHE_DIR` (default `/var/cache/opensm`) names the folder for state, and `OSM_TMP_DIR` that for dumps.
`WEFT_CONFIG_PATH` lists the folders to look in for files that no option names, with colons between.

In the file, a line holds a key and its value, `#` starts a comment, and `(null)` means none. Numbers are read as in C:
`0x10` and `020` are both 16. SIGHUP applies a changed key, unless its row says that it needs a restart. A setting that
is marked "Not in effect" is named in a warning at start-up if it differs from its default.
[Moving from OpenSM](moving-from-opensm.md#mistakes) says which mistakes stop a start.

This page is made from the table in `src/config/options/option_table.cpp`. After a change there, run `test_config` with
`WEFT_UPDATE_DOCS=1`.
)" + by_topic({}, "\n## {}\n\n| Key | Flags | Default | Meaning |\n|---|---|---|---|\n", reference_entry);
}

std::vector<RoutingFlag> routing_flags() {
    Loaded defaults;
    std::vector<RoutingFlag> flags;
    for (const Option& option : option_table(defaults))
        if (option.topic == routing_topic && option.has_flag())
            flags.push_back({option.flag_names(","), "--" + option.long_flags.front(), std::string(option.argument),
                             explanation(option)});
    return flags;
}

}  // namespace weft
