// Tells of the switches, cables and hosts that have gone or come, as events with codes and nodes. It compares the
// topology before and after a pass, so that it can name the cause once: a lost leaf is one event, not one for each
// cable.
#pragma once

#include "base/log.hpp"
#include "fabric/topology.hpp"
#include "store/planned_work.hpp"

namespace weft::sm {

// `now` must be a later state of `before`. Returns whether any node differs, be it in a way that is no event.
bool record_cabling_events(const Log& log, const Topology& before, const Topology& now, const PlannedWork& planned);

}  // namespace weft::sm
