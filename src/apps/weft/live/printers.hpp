// The daemon's answers as text.
#pragma once

#include "apps/weft/live/answer.hpp"

namespace weft::cli {

using Printer = void(const Answer&);
Printer print_status, print_nodes, print_node, print_links, print_troubled_links, print_path, print_partitions,
    print_groups, print_balance;
Printer print_errors, print_top, print_totals, print_history, print_event, print_outcome;

// What `weft status` calls bad news, for people; empty if there is none.
std::vector<std::string> troubles_in(const Answer& status);

}  // namespace weft::cli
