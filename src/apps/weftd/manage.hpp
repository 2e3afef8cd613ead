// The daemon's life between opening its port and stopping: storage, threads, the API and signals, put together.
#pragma once

#include "apps/weftd/log_output.hpp"
#include "apps/weftd/process.hpp"
#include "apps/weftd/signals.hpp"
#include "config/reloader.hpp"
#include "transport/transport.hpp"

namespace weft {

// Runs until it is stopped. Returns whether all went well.
Result<bool> manage(Reloader& reloader, Transport& transport, LogOutput& output, const Log& log, Detachment& detachment,
                    const sigset_t& signals);

}  // namespace weft
