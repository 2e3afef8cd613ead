// Makes the sockets that the API listens on, and tells who is at the other end of a connection.
#pragma once

#include <sys/stat.h>

#include <filesystem>

#include "base/file_descriptor.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace weft::api {

// The file of a Unix socket. The destructor removes it, unless another file has taken its place.
class SocketFile {
public:
    explicit SocketFile(std::filesystem::path path) : path_(std::move(path)) {}
    SocketFile(const SocketFile&) = delete;
    SocketFile& operator=(const SocketFile&) = delete;
    ~SocketFile();

    // Replaces a socket on which nobody listens, but no other file. At no moment can anyone but the owner and the group
    // connect.
    Result<FileDescriptor> listen(const std::string& group);
    // Whether there is no file at the path, for instance because someone removed it.
    [[nodiscard]] bool is_missing() const;

private:
    std::filesystem::path path_;
    ino_t inode_ = 0;
};

struct TcpSocket {
    FileDescriptor socket;
    bool address_is_absent = false;  // no interface has it yet; clients are heard as soon as one does
};
// A host name in the address is looked up, which may take long.
Result<TcpSocket> listen_on_tcp(const std::string& address_and_port);

struct SocketAddress {
    std::string host;  // an IP address, never a name
    std::uint16_t port = 0;
};
SocketAddress local_address(int socket);
// The IP address at the other end, or nothing on a Unix socket. An IPv4 client of an IPv6 socket has its IPv4 address.
std::string peer_address(int socket);
// The name of the user at the other end of a Unix socket.
std::string peer_user(int socket);

// Whether the socket has one of these poll events within that time, or is closed.
bool is_ready(int socket, short events, Duration within = {});

}  // namespace weft::api
