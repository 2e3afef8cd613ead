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
    // Whether there is no file of its name, as after it was removed.
    [[nodiscard]] bool is_missing() const;

private:
    std::filesystem::path path_;
    ino_t inode_ = 0;
};

struct TcpSocket {
    FileDescriptor socket;
    bool address_is_absent = false;  // no interface has it yet; clients are heard as soon as one does
};
// A name is looked up, which may take long.
Result<TcpSocket> listen_on_tcp(const std::string& address_and_port);

// Numeric.
struct SocketAddress {
    std::string host;
    std::uint16_t port = 0;

    [[nodiscard]] bool is_loopback() const { return host.starts_with("127.") || host == "::1"; }
};
SocketAddress local_address(int socket);
// The user's name on a Unix socket, and otherwise an IP address.
std::string peer_name(int socket);

}  // namespace weft::api
