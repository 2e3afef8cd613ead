// Where each P_Key goes in a port's table.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "config/partitions/policy.hpp"

namespace weft::sm {

struct PkeyLayout {
    std::vector<Pkey> table;  // without empty entries at the end
    std::vector<Pkey> left_out;
    bool first_is_misplaced = false;  // it belongs at index 0, but that would move a live entry
};

// Queue pairs hold indices, so a key that stays keeps its place, and the place of a key that goes is the last to be
// used again. Only on a port that is not `live` may entries move, to put the key of indx0, or else the default key,
// at index 0. The default partition always gets a place.
PkeyLayout lay_out_pkeys(std::span<const Pkey> held, const Entitlement& wanted, std::size_t capacity, bool live);

// The table with no more than `allowed` permits: other partitions' entries are emptied, and a full key is limited
// where only that is allowed.
std::vector<Pkey> cut_down(std::span<const Pkey> table, std::span<const Pkey> allowed);

}  // namespace weft::sm
