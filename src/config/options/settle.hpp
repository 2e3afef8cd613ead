// The checks that need all settings together: values that follow from others, combinations that are unsafe, and
// settings that have no effect.
#pragma once

#include <map>
#include <span>
#include <string>

#include "config/options/option_table.hpp"

namespace weft {

// Where each option was last set, by its key or else its flags. A place on the command line is empty.
using Places = std::map<std::string, Place>;

// Completes `config`, to which `table` must be bound. Any errors are about secret keys; the rest are warnings.
Diagnostics settle_options(Config& config, std::span<const Option> table, Places places);

// Normalises the list of routing engines: corrects letter case, replaces NVIDIA's engines by their static equivalents,
// and removes unknown names. A near miss of a real name is an error, and with `strict` so is any unknown name.
Diagnostics resolve_engines(RoutingOptions& routing, const Place& place, bool strict);

}  // namespace weft
