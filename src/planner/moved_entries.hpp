// The LFT entries that were moved for jobs, in a form that outlasts a manager. With it, the next one can tell them from
// the base routing, and take them back when their jobs end.
#pragma once

#include <map>
#include <vector>

#include "fabric/topology.hpp"
#include "routing/lft.hpp"

namespace weft {

// It goes by LIDs, which mean the same after a restart.
struct MovedEntry {
    Lid at;  // the switch
    PortNum base, moved;

    friend auto operator<=>(const MovedEntry&, const MovedEntry&) = default;
};
using MovedEntries = std::map<Lid, std::vector<MovedEntry>>;  // by destination, and each list in order

MovedEntries find_moved_entries(const Topology& topology, const Lfts& base, const Lfts& refined);

// Each entry that holds its moved port gets its base port. Any other has been written since, and stays.
Lfts with_moves_undone(const Topology& topology, Lfts tables, const MovedEntries& entries);

}  // namespace weft
