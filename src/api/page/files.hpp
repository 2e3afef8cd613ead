// The web page's files, which are built into the program.
#pragma once

#include <optional>
#include <string_view>

namespace weft::api {

struct PageFile {
    std::string_view content_type;
    std::string_view contents;
};

// `path` is a request's, like "/" or "/map.js".
std::optional<PageFile> page_file(std::string_view path);

}  // namespace weft::api
