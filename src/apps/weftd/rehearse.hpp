#pragma once

#include "config/load.hpp"

namespace weft {

// weftd --dry-run. The report goes to standard output and messages to standard error. Returns the exit status.
int rehearse(const Loaded& loaded);

}  // namespace weft
