// The inner loop of the verifier's quick proof (turn_counts.hpp): it reads one switch's whole LFT. The largest subnet
// has nearly 200 million entries, so each gets only a few instructions.
#pragma once

#include "routing/lft.hpp"
#include "verify/dependencies.hpp"

namespace weft {

// Counts the turn that each entry leads to at the next switch. False if an entry neither delivers its packets, nor is
// rightly empty, nor leads over a usable cable to a switch that has a port for them; also if a table goes on
// past the unicast LIDs. Different switches touch different
// counts, so they can be read in parallel.
//
// An entry that leads on is not held against where its LID is. If the LID is not to be had that way, then either the
// last entry of that route fails here, or the route has no last entry, and its turns form a cycle.
bool count_whole_table(const Wiring& wiring, const Lfts& tables, std::size_t blocks, SwitchId at,
                       BufferDependencies& counts);

}  // namespace weft
