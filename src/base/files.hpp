// Reading and replacing whole files. Only the edges of the program call these: parsers are handed text, so that tests
// and fuzzers need no disk.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace weft {

// Refuses a file larger than the limit, and one that is not text. UTF-16 as Windows saves it becomes UTF-8.
Result<std::string> read_text_file(const std::filesystem::path& path, std::size_t limit_bytes);

enum class Readers { everyone, owner };

// Writes a temporary file, syncs it and renames it, so a crash leaves either the old contents or the new. Once this has
// returned, the new contents survive a power cut.
Result<Done> replace_file(const std::filesystem::path& path, std::string_view contents,
                          Readers readers = Readers::everyone);

// The same for contents too large to hold: `produce` hands them to the sink piece by piece.
using TextSink = std::function<void(std::string_view)>;
Result<Done> replace_file(const std::filesystem::path& path, const std::function<void(const TextSink&)>& produce,
                          Readers readers = Readers::everyone);

// Removes the temporary files that replace_file() left in this folder because its process was killed.
void remove_drafts(const std::filesystem::path& folder);

// Whether the path exists. False too if that cannot be found out, as in a folder that may not be searched.
bool is_there(const std::filesystem::path& path);

}  // namespace weft
