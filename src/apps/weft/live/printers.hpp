// Prints the replies of weftd's API as tables and sentences: one function for each kind of reply.
#pragma once

#include "apps/weft/live/table.hpp"

namespace weft::cli {

using Printer = void(const JsonValue&);
Printer print_status, print_nodes, print_node, print_links, print_troubled_links, print_path, print_partitions,
    print_groups, print_balance;
Printer print_errors, print_top, print_totals, print_history, print_outcome;

// "leaf07:12"
std::string end_text(const JsonValue& end);
Cell state_cell(const JsonValue& state);
Cell load_cell(const JsonValue& load);
Cell error_cell(const JsonValue& count);
// "40 ms", "3 days"
std::string time_span(const JsonValue& seconds);
// Converts the API's UTC time to local time, in the format of the log.
std::string local_time(const JsonValue& time);
// The table of the answer's array `key`, and how many more there are.
void print_list(const Table& table, const JsonValue& answer, const char* key, std::string_view if_empty);

}  // namespace weft::cli
