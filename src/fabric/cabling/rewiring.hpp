// Finds the fewest plugs to move so that the cables which are wrong become the cables which are lacking.
//
// A port has at most one of each, so together they form paths and cycles on which the two kinds alternate. One move
// turns a wrong cable into a lacking one beside it, and nothing does it with less.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "fabric/hosts.hpp"

namespace weft {

// The cable that has one plug in `kept` needs its other moved.
struct Replug {
    PortRef kept, from, to;
};

// Each cable under both of its ends.
using CablesByEnd = std::map<PortRef, PortRef>;

struct Rewiring {
    // Moves that depend on each other. Each frees the port that the next one needs; in a cycle, the last frees that of
    // the first.
    std::vector<std::vector<Replug>> mends;
    // What is left over, by one of its ends.
    std::vector<PortRef> lacking, surplus;
};

// Among solutions with as few moves, it prefers moves within one switch, and then within one host.
Rewiring find_rewiring(const CablesByEnd& wrong, const CablesByEnd& lacking, const Topology& topology,
                       const Hosts& hosts);

}  // namespace weft
