// The ports' M_Keys on disk: OpenSM's guid2mkey and neighbors, and guid2mkey.pending in the format of the first.
#pragma once

#include <filesystem>

#include "base/log.hpp"
#include "base/result.hpp"
#include "store/storage.hpp"

namespace weft {

// A line that makes no sense is passed over. The warning does not quote it, since it may hold a key.
Diagnostics parse_keys(std::string_view text, const std::string& file, KeyRecords::Keys& keys);
Diagnostics parse_neighbours(std::string_view text, const std::string& file, KeyRecords::Neighbours& neighbours);

// Fails if a file exists and cannot be read: writing it anew would lose keys.
Result<KeyRecords> read_key_files(const std::filesystem::path& folder, const Log& log);

// Writes the files whose records differ, readable by their owner alone, in an order in which a crash loses no key.
Result<Done> write_key_files(const std::filesystem::path& folder, const KeyRecords& before, const KeyRecords& after);

// False if a file that holds some of these records is gone.
bool key_files_are_in_place(const std::filesystem::path& folder, const KeyRecords& written);

}  // namespace weft
