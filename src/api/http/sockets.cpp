#include "api/http/sockets.hpp"

#include <grp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>

#include <array>
#include <system_error>

#include "api/http/socket_name.hpp"
#include "base/text.hpp"
#include "config/options/listen_address.hpp"

namespace weft::api {
namespace {

// Every host of a fabric may ask at the same moment. The kernel lowers this to net.core.somaxconn.
constexpr int backlog = 16'384;
constexpr int socket_type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

std::string last_socket_error() { return std::generic_category().message(errno); }

SocketAddress address_of(int socket, decltype(&::getsockname) ask) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    if (ask(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0 || address.ss_family == AF_UNIX) return {};
    ::getnameinfo(reinterpret_cast<sockaddr*>(&address), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), static_cast<std::uint16_t>(parse_number(port.data()).value_or(0))};
}

std::optional<gid_t> group_named(const std::string& name) {
    group entry{};
    group* found = nullptr;
    std::vector<char> buffer(1 << 20);
    ::getgrnam_r(name.c_str(), &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? std::optional(entry.gr_gid) : std::optional<gid_t>(parse_number(name));
}

}  // namespace

SocketFile::~SocketFile() {
    if (struct stat now{}; inode_ != 0 && ::lstat(path_.c_str(), &now) == 0 && now.st_ino == inode_)
        ::unlink(path_.c_str());
}

bool SocketFile::is_missing() const {
    struct stat file{};
    return ::lstat(path_.c_str(), &file) != 0 && errno == ENOENT;
}

Result<FileDescriptor> SocketFile::listen(const std::string& group) {
    const auto failure = [this](const std::string& cause,
                                std::string_view remedy = "Check its folder, or name another path with --socket.") {
        return Diagnostic{
            "E8001",
            fmt::format("cannot be the API's socket: {}.", cause),
            fmt::format("The fabric is managed all the same, but `weft` cannot reach this manager. {}", remedy),
            {.file = path_}};
    };
    const auto group_id = group.empty() ? std::nullopt : group_named(group);
    if (!group.empty() && !group_id)
        return failure(fmt::format("there is no group {}", group), "Make that group, or mend --socket_group.");
    const SocketName name(path_);
    if (!name.fits()) return failure("its name is too long");
    sockaddr_un unix_address{.sun_family = AF_UNIX};
    name.text().copy(unix_address.sun_path, name.text().size());
    const auto* address = reinterpret_cast<const sockaddr*>(&unix_address);

    struct stat file{};
    if (::lstat(path_.c_str(), &file) == 0) {
        if (!S_ISSOCK(file.st_mode)) return failure("another kind of file has that name");
        const FileDescriptor probe(::socket(AF_UNIX, socket_type, 0));
        if (::connect(probe.get(), address, sizeof unix_address) == 0 || errno == EAGAIN)
            return failure("another program listens on it", "Give each manager a --socket of its own, or none.");
        if (errno != ECONNREFUSED || ::unlink(path_.c_str()) != 0) return failure(last_socket_error());
    }

    // The file takes its first mode from the socket, and refuses everyone until listen().
    FileDescriptor socket(::socket(AF_UNIX, socket_type, 0));
    ::fchmod(socket.get(), 0600);
    if (::bind(socket.get(), address, sizeof unix_address) != 0 || ::lstat(path_.c_str(), &file) != 0)
        return failure(last_socket_error());
    inode_ = file.st_ino;
    if ((group_id && ::lchown(path_.c_str(), -1, *group_id) != 0) ||
        ::chmod(path_.c_str(), group_id ? 0660 : 0600) != 0 || ::listen(socket.get(), backlog) != 0)
        return failure(last_socket_error());
    return socket;
}

Result<TcpSocket> listen_on_tcp(const std::string& address_and_port) {
    const auto failure = [&](const std::string& cause) {
        return Diagnostic{
            "E8002", fmt::format("The API cannot listen on {}: {}.", address_and_port, cause),
            "The fabric is managed all the same. weftd keeps trying; if --listen is wrong, mend it and restart."};
    };
    const auto wanted = parse_listen_address(address_and_port);
    if (!wanted) return failure("that is no ADDRESS:PORT");
    const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = ::getaddrinfo(wanted->host.c_str(), fmt::to_string(wanted->port).c_str(), &hints, &found))
        return failure(::gai_strerror(error));
    const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(found, ::freeaddrinfo);

    FileDescriptor socket(::socket(found->ai_family, socket_type, 0));
    constexpr int yes = 1;
    // Connections inherit TCP_NODELAY, so that no small answer waits for the acknowledgement of the one before.
    if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
        ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes) != 0)
        return failure(last_socket_error());
    const auto bind = [&] { return ::bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0; };
    bool is_bound = bind();
    // At boot the network comes later, and an IPoIB address only once this manager has brought the subnet up.
    const bool is_absent = !is_bound && errno == EADDRNOTAVAIL;
    if (is_absent) is_bound = ::setsockopt(socket.get(), IPPROTO_IP, IP_FREEBIND, &yes, sizeof yes) == 0 && bind();
    if (!is_bound || ::listen(socket.get(), backlog) != 0) return failure(last_socket_error());
    return TcpSocket{std::move(socket), is_absent};
}

SocketAddress local_address(int socket) { return address_of(socket, ::getsockname); }

std::string peer_address(int socket) {
    const std::string host = address_of(socket, ::getpeername).host;
    constexpr std::string_view mapped = "::ffff:";
    return host.starts_with(mapped) && host.find('.') != std::string::npos ? host.substr(mapped.size()) : host;
}

std::string peer_user(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return "a client";
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> buffer{};
    ::getpwuid_r(peer.uid, &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? entry.pw_name : fmt::format("uid {}", peer.uid);
}

// Not poll(), which ibsim's preloaded library takes over.
bool is_ready(int socket, short events, Duration within) {
    pollfd watched{socket, events, 0};
    const timespec limit{within / 1s, (within % 1s).count()};
    return ::ppoll(&watched, 1, &limit, nullptr) > 0;
}

}  // namespace weft::api
