#include "api/http/gate.hpp"

#include <absl/strings/ascii.h>
#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr std::size_t shortest_token = 16;

// Compares in constant time. It compares digests, so that the time does not give away the token's length either.
bool is_same_secret(std::string_view a, std::string_view b) {
    const auto digest = [](std::string_view text) {
        std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
        SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
        return bytes;
    };
    return CRYPTO_memcmp(digest(a).data(), digest(b).data(), SHA256_DIGEST_LENGTH) == 0;
}

// Against DNS rebinding: a hostile page that points its own name at our address still sends that name as the Host.
// An IP address cannot be rebound, so any will do.
bool is_ours(std::string_view host, const std::vector<std::string>& names) {
    std::array<unsigned char, sizeof(in6_addr)> bytes{};
    if (host.starts_with('['))
        return ::inet_pton(AF_INET6, std::string(host.substr(1, host.find(']') - 1)).c_str(), bytes.data()) == 1;
    host = host.substr(0, host.find(':'));
    if (host.ends_with('.')) host.remove_suffix(1);
    return ::inet_pton(AF_INET, std::string(host).c_str(), bytes.data()) == 1 ||
           std::ranges::any_of(names, [&](const std::string& name) { return equal_ignoring_case(name, host); });
}

bool is_cross_site(std::string_view path, const Gate::Headers& headers) {
    const auto is_own = [&](const char* scheme) { return equal_ignoring_case(headers.origin, scheme + headers.host); };
    if (!headers.origin.empty() && !is_own("http://") && !is_own("https://")) return true;
    // Other sites may link to the page, but not fetch anything else.
    return path != "/" && headers.fetch_site.ends_with("-site");
}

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

Result<bool, Response> Gate::admit(std::string_view path, const Headers& headers) const {
    if (!is_local && !is_ours(headers.host, host_names))
        return response_to(
            {403,
             {"E8005", fmt::format("this manager does not go by the name \"{:.100}\".", printable(headers.host)),
              "Use its IP address, or add the name to weftd's --host_names."}});
    if (is_cross_site(path, headers))
        return response_to(
            {403, {"E8006", "a page of another site may not use this API.", "Open the address itself."}});
    if (is_local || headers.authorization.empty()) return is_local;

    const std::vector<std::string_view> parts = words(headers.authorization);
    // Another scheme is meant for a proxy in front of us.
    if (parts.empty() || !equal_ignoring_case(parts[0], "bearer")) return false;
    if (parts.size() == 2 && !token.empty() && is_same_secret(parts[1], token)) return true;
    return response_to({401, {"E8007", "that is not this manager's token.", "Send the one in weftd's --token_file."}});
}

}  // namespace weft::api
