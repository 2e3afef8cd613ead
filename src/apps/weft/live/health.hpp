// The commands that show findings and hosts, and accept findings. They print what weftd has judged, and judge nothing.
#pragma once

#include "apps/weft/command.hpp"
#include "apps/weft/live/table.hpp"

namespace weft::cli {

std::vector<Command> health_commands();

// These two take the `health` of a status.
bool is_well(const JsonValue& health);
void add_health(Table& table, const JsonValue& health);

}  // namespace weft::cli
