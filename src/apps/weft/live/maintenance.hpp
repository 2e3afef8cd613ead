// The commands that take parts of the fabric out of service, and how such planned work is printed.
#pragma once

#include "apps/weft/live/table.hpp"

namespace weft::cli {

// The rows of `weft status` for drains, disabled ports and maintenance.
void add_planned_work(Table& table, const JsonValue& status);

}  // namespace weft::cli
