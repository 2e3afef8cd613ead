#include "api/http/token.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr std::size_t shortest_token = 16;

}  // namespace

Result<std::string> parse_token(std::string_view text, const std::string& file) {
    std::vector<std::string_view> found;
    for (const Line& line : lines(text))
        if (!trimmed(line.text).empty()) found.push_back(trimmed(line.text));
    const auto suits = [](char letter) {
        return absl::ascii_isalnum(letter) || std::string_view("-._~+/=").find(letter) != std::string_view::npos;
    };
    if (found.size() == 1 && found[0].size() >= shortest_token && std::ranges::all_of(found[0], suits))
        return std::string(found[0]);
    return Diagnostic{
        "E8003",
        fmt::format("holds no token: that is one line, of at least {} letters, digits or -._~+/=.", shortest_token),
        "Make one with `openssl rand -hex 32`.",
        {.file = file}};
}

Result<std::string> read_token(const std::string& file) {
    const auto text = read_text_file(file, 4096);
    if (!text) return text.error();
    std::error_code unknown;
    using std::filesystem::perms;
    if ((std::filesystem::status(file, unknown).permissions() & (perms::others_read | perms::others_write)) !=
        perms::none)
        return Diagnostic{"E8004",
                          "is open to every user, so its token is no secret.",
                          "Make a new token, in a file of mode 600.",
                          {.file = file}};
    return parse_token(*text, file);
}

std::optional<std::string> offered_token(std::string_view authorization) {
    authorization = trimmed(authorization);
    const std::string_view scheme = authorization.substr(0, authorization.find_first_of(" \t"));
    std::string credentials(trimmed(authorization.substr(scheme.size())));
    if (equal_ignoring_case(scheme, "bearer")) return credentials;
    constexpr std::string_view user = "admin:";
    std::string decoded;
    if (equal_ignoring_case(scheme, "basic") && absl::Base64Unescape(credentials, &decoded) &&
        decoded.starts_with(user))
        return decoded.substr(user.size());
    return std::nullopt;
}

TokenDigest::TokenDigest(std::string_view token) {
    static_assert(sizeof bytes_ == SHA256_DIGEST_LENGTH);
    SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), bytes_.data());
}

bool TokenDigest::operator==(const TokenDigest& other) const {
    return CRYPTO_memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) == 0;
}

}  // namespace weft::api
