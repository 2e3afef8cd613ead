// `weft vports`, and the virtual ports that other commands show under a host or a node.
#pragma once

#include "apps/weft/command.hpp"
#include "apps/weft/live/json_value.hpp"

namespace weft::cli {

std::vector<Command> virtual_port_commands();

// A table after a blank line, if there are any.
void print_virtual_ports(const std::vector<JsonValue>& ports);
// The same for those of a node's ports, or of a host's rails.
void print_virtual_ports_of(const JsonValue& physical_ports);
// The name of a node or port, with "virtual port 3 of" before it unless the index is null.
std::string with_virtual_port(const std::string& name, const JsonValue& index);

}  // namespace weft::cli
