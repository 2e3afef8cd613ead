#pragma once

#include "base/log.hpp"
#include "base/result.hpp"
#include "config/config.hpp"

namespace weft {

// The log file, and standard output too. The file named "stdout" is standard output alone.
Result<Log::Sink> open_log_output(const Config& config);

}  // namespace weft
