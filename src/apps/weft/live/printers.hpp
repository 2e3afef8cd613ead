// Prints the replies of weftd's API as tables and sentences: one function for each kind of reply.
#pragma once

#include "apps/weft/live/json_value.hpp"

namespace weft::cli {

using Printer = void(const JsonValue&);
Printer print_status, print_nodes, print_node, print_links, print_troubled_links, print_path, print_partitions,
    print_groups, print_balance;
Printer print_errors, print_top, print_totals, print_history, print_event, print_outcome;

// The problems that `weft status` lists under Health. If there is any, it exits with 1.
std::vector<std::string> troubles_in(const JsonValue& status);

}  // namespace weft::cli
