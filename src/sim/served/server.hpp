// The simulator as a process of its own, in real time, for programs that use libibumad.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

// Serves until Quit, SIGINT or SIGTERM. It reads console commands from standard input, and prints their results and
// each refusal on standard output.
Result<Done> serve(const Topology& topology, const Settings& settings, const std::filesystem::path& socket);

// Replaces this process with the command, whose libibumad calls then reach that node of the served fabric.
// Returns only if it cannot.
Diagnostic run_on_served_fabric(const std::filesystem::path& socket, const std::string& node,
                                std::vector<std::string> command);

}  // namespace weft::sim
