// Edits of the drains. A drain holds a place in the fabric, whatever switch or cable comes to stand there.
#pragma once

#include "fabric/topology.hpp"
#include "store/storage.hpp"

namespace weft {

// Notes where the drained cables lead now, and moves each drain whose switch has been swapped to its successor.
void follow_fabric(Drains& drains, const Topology& topology);

// A drain that is given again keeps its note, unless the new one has a reason.
void add_drain(Drains& drains, Drain what, const OrderNote& note);

// A cable may be named by either end. False if there was no such drain.
bool remove_drain(Drains& drains, Drain what);

}  // namespace weft
