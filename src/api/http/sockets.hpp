// Sockets that listen.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"

namespace weft::api {

// The file of a Unix socket, which is removed with this, unless another has taken its place.
class SocketFile {
public:
    explicit SocketFile(std::filesystem::path path) : path_(std::move(path)) {}
    SocketFile(const SocketFile&) = delete;
    SocketFile& operator=(const SocketFile&) = delete;
    ~SocketFile();

    // It replaces a socket on which nobody listens, and nothing else. Nobody but the owner and the group can ever
    // have connected.
    Result<FileDescriptor> listen(const std::string& group);

private:
    std::filesystem::path path_;
    ino_t inode_ = 0;
};

Result<FileDescriptor> listen_on_tcp(const std::string& address_and_port);

// Numeric.
struct SocketAddress {
    std::string host;
    std::uint16_t port = 0;

    [[nodiscard]] bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
};
SocketAddress local_address(int socket);
// "user 0" on a Unix socket, and otherwise an IP address.
std::string peer_name(int socket);

}  // namespace weft::api
