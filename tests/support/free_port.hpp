// For managers that must know each other's address before they start.
#pragma once

#include <arpa/inet.h>

#include <cstdint>
#include <stdexcept>

#include "base/file_descriptor.hpp"

namespace weft::test {

// A TCP port of loopback that the kernel has just found free.
inline std::uint16_t free_port() {
    const FileDescriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket.get(), generic, size) != 0 || ::getsockname(socket.get(), generic, &size) != 0)
        throw std::runtime_error("no port is free");
    return ntohs(address.sin_port);
}

}  // namespace weft::test
