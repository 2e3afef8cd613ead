// The tables of weft.db: how their rows become a State, and how changes become rows. Something new needs no table of
// its own, only a topic in the journal.
#pragma once

#include "store/database/changes.hpp"
#include "store/database/sqlite.hpp"

namespace weft::store {

// Of State::values, weft.db holds only the LIDs.
State read_state(Database& database);

// Call these in a transaction. Each writes only the rows that differ.
void write_lids(Database& database, std::vector<LidEntry> before, std::vector<LidEntry> after);
void write_changes(Database& database, const Changes& changes);
void write_update(Database& database, const Update& update);

}  // namespace weft::store
