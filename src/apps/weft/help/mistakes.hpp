// Error messages for a wrong command line, which suggest what was probably meant.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "apps/weft/command.hpp"

namespace weft::cli {

// The error, unless the arguments begin with a command or ask for help or the version.
std::optional<Diagnostic> unknown_command(const std::vector<Command>& all, std::span<const std::string> arguments);

// The error for an argument that the command does not take.
Diagnostic stray_argument(const Command& command, const std::string& argument);

}  // namespace weft::cli
