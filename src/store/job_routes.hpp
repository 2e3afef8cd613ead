// The journal's records of the LFT entries that were moved for jobs: one for each destination LID.
#pragma once

#include "planner/moved_entries.hpp"
#include "store/journal/journal.hpp"

namespace weft::store {

MovedEntries read_moved_entries(const Journal& journal);

// The way from one set of records to the next. The manager may die while the switches hold some of each.
struct MoveEdits {
    std::vector<Edit> before;  // the LFTs are written: they add the new moves, and keep the old
    std::vector<Edit> after;   // they leave only the new
};
MoveEdits edits_between(const MovedEntries& recorded, const MovedEntries& wanted);

}  // namespace weft::store
