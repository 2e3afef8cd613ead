// Finds the master among several managers. All are asked for their status at once, so one that is dead or hung costs
// next to no time, and the command itself goes to one alone.
#pragma once

#include <list>

#include "apps/weft/live/daemon_connection.hpp"

namespace weft::cli {

// Unless there is exactly one master, it prints what each has said, and throws Stop.
DaemonConnection& find_master(std::list<DaemonConnection>& managers);

}  // namespace weft::cli
