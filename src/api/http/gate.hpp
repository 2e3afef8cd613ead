// Who may ask, and who may act.
#pragma once

#include <string>
#include <vector>

#include "api/service.hpp"

namespace weft::api {

// The one line of a token file.
Result<std::string> parse_token(std::string_view text, const std::string& file);
// It refuses a file that every user may read.
Result<std::string> read_token(const std::string& file);

struct Gate {
    // Each is empty if the request has none.
    struct Headers {
        std::string host, origin, fetch_site, authorization;
    };

    // Whether the request may act. One that may not even read gets the refusal.
    [[nodiscard]] Result<bool, Response> admit(std::string_view path, const Headers& headers) const;

    bool is_local = false;  // the file's permissions have done the work
    std::string token;      // empty for none
    std::vector<std::string> host_names;
};

}  // namespace weft::api
