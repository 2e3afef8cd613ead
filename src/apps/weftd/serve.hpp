// weftd's life as a process around the Daemon: the background, the PID file, the log, the port, signals and systemd.
#pragma once

#include "config/reloader.hpp"

namespace weft {

// Runs until it is stopped, and returns the exit status. Call it before any other thread exists. `warnings` are those
// from loading the files, which are logged once there is a log.
int serve(Reloader& reloader, const Diagnostics& warnings);

}  // namespace weft
