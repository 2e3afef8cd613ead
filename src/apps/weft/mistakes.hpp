// What is wrong with a command line, and what was probably meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/weft/command.hpp"

namespace weft::cli {

// Nothing if the arguments begin with a command, or ask for help or the version.
std::optional<Diagnostic> unknown_command(const std::vector<Command>& all, std::span<const std::string> arguments);

// For the first argument that the command has no use for.
Diagnostic stray_argument(const Command& command, const std::string& argument);

}  // namespace weft::cli
