#include "apps/weft/help/mistakes.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "config/files/spelling.hpp"

namespace weft::cli {
namespace {

// The choice that `given` is a typo for. Otherwise the only choice that begins with it or ends with it, as "sim serve"
// for "serve".
std::optional<std::string_view> nearest_choice(const std::string& given, std::vector<std::string_view> choices) {
    if (const auto typo = likely_meant(given, choices)) return typo;
    std::erase_if(choices,
                  [&](std::string_view each) { return !each.starts_with(given) && !each.ends_with(' ' + given); });
    return choices.size() == 1 ? std::optional(choices.front()) : std::nullopt;
}

Diagnostic no_such_command(const std::string& given, const std::vector<std::string_view>& choices,
                           std::string_view group) {
    const auto meant = nearest_choice(given, choices);
    return {"E4408",
            given == group ? fmt::format("`weft {}` needs a second word.", group)
                           : fmt::format("there is no command \"{}\".", abridged(given)),
            meant           ? fmt::format("Did you mean `weft {}`?", *meant)
            : group.empty() ? "`weft --help` lists the commands."
                            : fmt::format("Give one of: {}.", fmt::join(choices, ", "))};
}

bool asks_for_help(std::string_view argument) { return argument == "-h" || argument == "--help"; }

}  // namespace

std::optional<Diagnostic> unknown_command(const std::vector<Command>& all, std::span<const std::string> arguments) {
    if (arguments.empty() || asks_for_help(arguments[0]) || arguments[0] == "--version") return std::nullopt;
    const std::string& first = arguments[0];
    if (first.starts_with('-'))
        return Diagnostic{"E4409", fmt::format("\"{}\" stands where the command should be.", abridged(first)),
                          "Give the command first, and then its flags. `weft --help` lists the commands."};
    std::vector<std::string_view> names, in_group;
    for (const Command& command : all) {
        if (command.name == first && words(first).size() == 1) return std::nullopt;
        names.push_back(command.name);
        if (const auto parts = words(command.name); parts.size() > 1) {
            names.push_back(parts[0]);
            if (parts[0] == first) in_group.push_back(command.name);
        }
    }
    if (in_group.empty()) {
        std::ranges::sort(names);
        names.erase(std::unique(names.begin(), names.end()), names.end());
        return no_such_command(first, names, {});
    }
    if (arguments.size() > 1 && asks_for_help(arguments[1])) return std::nullopt;
    const bool has_second = arguments.size() > 1 && !arguments[1].starts_with('-');
    const std::string both = has_second ? fmt::format("{} {}", first, arguments[1]) : first;
    if (std::ranges::count(in_group, both) > 0) return std::nullopt;
    return no_such_command(both, in_group, first);
}

Diagnostic stray_argument(const Command& command, const std::string& argument) {
    std::vector<std::string_view> flags;
    std::string usage = "weft " + command.name;
    for (const Parameter& parameter : command.parameters)
        if (parameter.names.starts_with('-'))
            std::ranges::copy(words(parameter.names, ","), std::back_inserter(flags));
        else
            usage += parameter.is_optional ? fmt::format(" [{}]", parameter.names) : ' ' + parameter.names;

    if (argument.size() < 2 || !argument.starts_with('-'))
        return {"E4410", fmt::format("\"{}\" is one argument too many for `{}`.", abridged(argument), usage),
                "Leave it out. If it is part of a name that has spaces, put the whole name in quotes."};
    const std::string flag = argument.substr(0, argument.find('='));
    // Suggest nothing for a one-letter flag: it is one typo away from every other.
    const auto meant = flag.size() > 2 ? nearest_choice(flag, flags) : std::nullopt;
    return {"E4411", fmt::format("`weft {}` has no flag \"{}\".", command.name, abridged(flag)),
            meant ? fmt::format("Did you mean {}?", *meant)
                  : fmt::format("`weft {} --help` lists its flags.", command.name)};
}

}  // namespace weft::cli
