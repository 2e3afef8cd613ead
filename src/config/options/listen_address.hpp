// Parses the ADDRESS:PORT on which the API listens, and the URL by which it is reached.
#pragma once

#include <arpa/inet.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace weft {

struct ListenAddress {
    std::string host;
    std::uint16_t port = 0;
};

// "127.0.0.1:9315", "[::1]:9315" or "localhost:9315". The address is required, so that nobody listens on every
// interface by accident.
inline std::optional<ListenAddress> parse_listen_address(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return std::nullopt;
    std::string_view host = text.substr(0, colon);
    const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
    if (is_bracketed) host = host.substr(1, host.size() - 2);
    const auto port = parse_number(text.substr(colon + 1));
    if (host.empty() || !port || *port > UINT16_MAX || host.find_first_of(is_bracketed ? "/ " : "/ :[]") != host.npos)
        return std::nullopt;
    return ListenAddress{std::string(host), static_cast<std::uint16_t>(*port)};
}

// Whether only this host can be at that address. Of names, that is known of localhost alone.
inline bool is_loopback(const std::string& host) {
    if (in_addr v4{}; ::inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24U == IN_LOOPBACKNET;
    if (in6_addr v6{}; ::inet_pton(AF_INET6, host.c_str(), &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == IN_LOOPBACKNET);
    return equal_ignoring_case(host, "localhost");
}

struct Url {
    std::string text;  // in lower case, and with no slash at its end
    bool is_https = false;
    ListenAddress address;
};

// "http://ADDRESS:PORT" or "https://ADDRESS:PORT".
inline std::optional<Url> parse_url(std::string_view given) {
    const std::string text = lower_case(given.substr(0, given.find_last_not_of('/') + 1));
    const bool is_https = text.starts_with("https://");
    if (!is_https && !text.starts_with("http://")) return std::nullopt;
    const auto address = parse_listen_address(std::string_view(text).substr(text.find("//") + 2));
    if (!address || address->port == 0 || address->host.find('@') != std::string::npos) return std::nullopt;
    return Url{text, is_https, *address};
}

}  // namespace weft
