// Whole files in and out. Only the edges of the program call these; the core is handed text.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace weft {

// Refuses a file larger than the limit, and one that is not 8-bit text.
Result<std::string> read_text_file(const std::filesystem::path& path, std::size_t limit_bytes);

enum class Readers { everyone, owner };

// A crash at any moment leaves either the old contents or the new. Once it has returned, a power cut leaves the new.
Result<Done> replace_file(const std::filesystem::path& path, std::string_view contents,
                          Readers readers = Readers::everyone);

// The same for contents too large to hold: `produce` hands them to the sink piece by piece.
using TextSink = std::function<void(std::string_view)>;
Result<Done> replace_file(const std::filesystem::path& path, const std::function<void(const TextSink&)>& produce,
                          Readers readers = Readers::everyone);

// Removes what replace_file() left in this folder when its process was killed.
void remove_drafts(const std::filesystem::path& folder);

// False also where that cannot be told.
bool is_there(const std::filesystem::path& path);

}  // namespace weft
