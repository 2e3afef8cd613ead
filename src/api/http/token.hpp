// The secret by which a client on TCP is trusted: its file, and the header that carries it.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/result.hpp"

namespace weft::api {

// Every answer on TCP says in this header, with "yes" or "no", whether a token is taken on that connection. So a client
// can ask before it sends its token in clear text.
inline constexpr const char* takes_token_header = "Weft-Takes-Token";

// A token file holds the token as its only line.
Result<std::string> parse_token(std::string_view text, const std::string& file);
// Refuses a file that every user may read.
Result<std::string> read_token(const std::string& file);

// What an Authorization header offers as the token: a bearer token, or the Basic password of the user admin. Any other
// user or scheme is meant for a proxy in front of us.
std::optional<std::string> offered_token(std::string_view authorization);

// Tokens are compared by their digests and in constant time, which gives away neither their letters nor their length.
class TokenDigest {
public:
    explicit TokenDigest(std::string_view token);
    bool operator==(const TokenDigest& other) const;

private:
    std::array<unsigned char, 32> bytes_{};
};

}  // namespace weft::api
