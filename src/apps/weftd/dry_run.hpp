// weftd --dry-run, as a process.
#pragma once

#include "config/load.hpp"

namespace weft {

// The report goes to standard output and messages to standard error. Returns the exit status.
int print_dry_run(const Loaded& loaded);

}  // namespace weft
