// Parses the two places where options are set, the command line and opensm.conf, into a list of settings.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/files/source.hpp"
#include "config/options/option_table.hpp"

namespace weft {

// An option, and what someone set it to.
struct Setting {
    const Option* option;
    std::string text;
    Place place;  // empty on the command line
};

// Flags may be shortened, joined and written with one dash or two, as for OpenSM.
std::vector<Setting> read_command_line(const Arguments& arguments, std::span<const Option> table, Diagnostics& found);

struct OptionsFile {
    std::vector<Setting> settings;
    Diagnostics tolerable_errors;  // those that do not affect security; the Source has the rest
};
OptionsFile read_options_file(Source& source, std::span<const Option> table);

// What follows a key, without quotes, stray punctuation, or a remark after ; or //.
std::string_view value_in(std::string_view rest);

// Stores the value, or says what is wrong with it.
Result<Done> apply(const Setting& setting);

}  // namespace weft
