// The two places where options are set: the command line and opensm.conf.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/option_table.hpp"
#include "config/source.hpp"

namespace weft {

// An option, and what someone set it to.
struct Setting {
    const Option* option;
    std::string text;
    Place place;  // empty on the command line
};

// Flags may be shortened, joined and written with one dash or two, as for OpenSM.
std::vector<Setting> read_command_line(const Arguments& arguments, std::span<const Option> table, Diagnostics& found);

// A key that is nearly a known one is an error. Other unknown keys make one warning.
std::vector<Setting> read_options_file(Source& source, std::span<const Option> table);

// Stores the value, or says what is wrong with it.
Result<Done> apply(const Setting& setting);

}  // namespace weft
