// The formats of the cache folder's two SQLite databases, as the steps that lead from each version to the next.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "base/result.hpp"

namespace weft::store {

// The file that says which local port a cache folder belongs to.
inline constexpr std::string_view port_mark_file = "weft.port";

struct Format {
    std::string_view file_name;
    std::uint32_t application_id;  // SQLite's mark of whose database it is
    // Step n is the SQL that takes a database from version n to n + 1, and version 0 is an empty file.
    // Never change a step that has been released: add one.
    std::span<const char* const> steps;
    std::string_view contents;  // what an operator loses with the file
};

extern const Format state_format;    // weft.db
extern const Format history_format;  // counters.db

// Fails if a newer release wrote either database. It changes nothing, so call it before the folder is first written.
Result<Done> refuse_newer_format(const std::filesystem::path& folder);

}  // namespace weft::store
