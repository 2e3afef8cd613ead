// What follows from the settings taken together, and which of them have no effect.
#pragma once

#include <map>
#include <span>
#include <string>

#include "config/option_table.hpp"

namespace weft {

// Where each option was last set, by its key or else its flags. A place on the command line is empty.
using Places = std::map<std::string, Place>;

// `table` is bound to `config`. The errors all concern keys.
Diagnostics settle_options(Config& config, std::span<const Option> table, Places places);

// Gives each engine its proper name, replaces NVIDIA's, and takes out the rest. A name that is nearly a real one is an
// error; so is any unknown name if `strict`.
Diagnostics resolve_engines(RoutingOptions& routing, const Place& place, bool strict);

}  // namespace weft
