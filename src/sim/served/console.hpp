#pragma once

#include <string>
#include <string_view>

#include "sim/fabric.hpp"

namespace weft::sim {

// Carries out one line of ibsim's console language, and returns what to print. A bad line changes nothing.
// Commands that concern the server, not the fabric, are listed by Help but left to the caller.
Result<std::string> run_command(Fabric& fabric, std::string_view line);

}  // namespace weft::sim
