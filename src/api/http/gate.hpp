// Decides from a request's headers whether it is refused, may read, or may also change things.
#pragma once

#include <string>
#include <vector>

#include "api/message.hpp"

namespace weft::api {

// A token file holds the token as its only line.
Result<std::string> parse_token(std::string_view text, const std::string& file);
// Refuses a file that every user may read.
Result<std::string> read_token(const std::string& file);

struct Gate {
    // Each is empty if the request has none.
    struct Headers {
        std::string host, origin, fetch_site, authorization;
    };

    // Whether the request may act. One that may not even read gets the refusal.
    [[nodiscard]] Result<bool, Response> admit(std::string_view path, const Headers& headers) const;

    bool is_local = false;  // a Unix socket: whoever could open it may act
    std::string token;      // empty for none
    std::vector<std::string> host_names;
};

}  // namespace weft::api
