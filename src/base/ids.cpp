#include "base/ids.hpp"

#include <arpa/inet.h>
#include <endian.h>

#include <array>

namespace weft {

std::string to_string(Guid guid) { return fmt::format("{:#018x}", guid.value()); }

std::string to_string(Pkey pkey) { return fmt::format("{:#06x}", pkey.value()); }

std::string to_string(const Gid& gid) {
    const std::array<std::uint64_t, 2> address{htobe64(gid.prefix), htobe64(gid.guid.value())};
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

std::optional<Gid> parse_gid(std::string_view text) {
    std::array<std::uint64_t, 2> address{};
    if (inet_pton(AF_INET6, std::string(text).c_str(), address.data()) != 1) return std::nullopt;
    return Gid{be64toh(address[0]), Guid{be64toh(address[1])}};
}

}  // namespace weft
