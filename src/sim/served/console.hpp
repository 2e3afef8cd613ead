// The console of `weft sim serve`, with which a user injects faults. It speaks ibsim's command language.
#pragma once

#include <string>
#include <string_view>

#include "sim/fabric.hpp"

namespace weft::sim {

// Runs one command, and returns what to print. A bad line changes nothing. Attached, X, Wait and Quit concern the
// server: Help lists them, but the caller must handle them.
Result<std::string> run_command(Fabric& fabric, std::string_view line);

}  // namespace weft::sim
