// The LIDs and M_Keys are also in text files, which OpenSM or an operator may have changed since weft.db was written.
// So where the two differ, the text files win.
#pragma once

#include <filesystem>

#include "base/log.hpp"
#include "store/storage.hpp"

namespace weft::store {

// Empty if there is no guid2lid, or it cannot be read, which is logged.
std::vector<LidEntry> read_guid2lid(const std::filesystem::path& folder, const Log& log);

// The entries of guid2lid, or `known` if it has none. Only weft.db has the order of departures, so that is kept.
std::vector<LidEntry> overrule_lids(const std::vector<LidEntry>& known, std::vector<LidEntry> guid2lid);

// Turns the values in weft.db into those that a manager starts from. These have no policy: config/ reads that.
// Fails if a key file cannot be read, and `values` then has no keys.
Result<Done> overrule_with_text_files(Storage::Values& values, const std::filesystem::path& folder, const Log& log);

}  // namespace weft::store
