// The protocol between the preloaded stand-in for libibumad and `weft sim serve`, over a Unix stream socket. Both ends
// are built together and run on one machine, so structs are sent as raw bytes.
#pragma once

#include <infiniband/umad.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/file_descriptor.hpp"

namespace weft::sim::protocol {

inline constexpr const char* socket_variable = "WEFT_SIM_SOCKET";
inline constexpr const char* node_variable = "WEFT_SIM_AT";

// Room for the longest reply that an SA sends.
inline constexpr std::uint32_t longest_body = 256U << 20;

// An open umad device takes two connections. One carries calls and their results. On the other the server only delivers
// incoming MADs, so that a client can poll it as it would the device.
enum class Operation : std::uint32_t {
    describe,    // body: the node's name. Replies with a NodeFacts.
    open,        // body: the node's name. Replies with a handle.
    listen,      // number: that handle. What follows the reply is deliveries: an ib_user_mad, then its MAD.
    hold_is_sm,  // body: the node's name. IsSM stays set until the connection closes.
    add_agent,   // body: an AgentFacts. Replies with the agent.
    remove_agent,
    send,  // body: an ib_user_mad, then its MAD
};

struct Request {
    Operation operation{};
    std::uint32_t number = 0;  // a port, a handle or an agent
    std::uint32_t body_size = 0;
};

struct Reply {
    std::int32_t result = 0;  // minus an errno on failure
    std::uint32_t body_size = 0;
};

struct AgentFacts {
    std::uint8_t mad_class = 0, class_version = 0, rmpp_version = 0;
    std::array<std::uint64_t, 2> methods{};
};

struct PortFacts {
    umad_port_t port;  // without its pointer
    std::array<std::uint16_t, 128> pkeys;
};

struct NodeFacts {
    std::uint64_t node_guid, system_guid;
    std::uint32_t node_type, first_port, last_port, default_port;
    std::array<PortFacts, UMAD_CA_MAX_PORTS> ports;
};

// The path must be shorter than sun_path.
inline sockaddr_un socket_address(std::string_view path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    return address;
}

inline FileDescriptor connect_to(std::string_view path) {
    FileDescriptor connection(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_un address = socket_address(path);
    if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) return {};
    return connection;
}

inline bool receive_all(int connection, void* to, std::size_t size, int flags = 0) {
    for (std::size_t done = 0; done < size;) {
        const ssize_t got = ::recv(connection, static_cast<char*>(to) + done, size - done, flags | MSG_WAITALL);
        if (got == 0 || (got < 0 && errno != EINTR)) return false;
        // A peek starts at the front every time.
        if (got > 0 && ((flags & MSG_PEEK) == 0 || static_cast<std::size_t>(got) == size)) done += got;
    }
    return true;
}

inline bool send_all(int connection, const void* from, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        const ssize_t sent = ::send(connection, static_cast<const char*>(from) + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) return false;
        if (sent > 0) done += sent;
    }
    return true;
}

// Returns the reply's result, or -ENODEV if the server is gone. Only `describe` needs `facts`.
inline int call(int connection, Operation operation, std::uint32_t number, std::string_view body = {},
                NodeFacts* facts = nullptr) {
    const Request request{operation, number, static_cast<std::uint32_t>(body.size())};
    std::string whole(reinterpret_cast<const char*>(&request), sizeof(request));
    whole += body;
    Reply reply;
    if (!send_all(connection, whole.data(), whole.size()) || !receive_all(connection, &reply, sizeof(reply)))
        return -ENODEV;
    if (reply.body_size == 0) return reply.result;
    const bool expected = facts != nullptr && reply.body_size == sizeof(*facts);
    return expected && receive_all(connection, facts, sizeof(*facts)) ? reply.result : -EPROTO;
}

}  // namespace weft::sim::protocol
