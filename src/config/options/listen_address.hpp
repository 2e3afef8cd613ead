// Parses the ADDRESS:PORT on which the API listens.
#pragma once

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

}  // namespace weft
