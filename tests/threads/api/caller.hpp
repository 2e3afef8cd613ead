// An HTTP client that sends exactly the bytes that it is given, to a server on this host.
#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "api/http/socket_name.hpp"

namespace weft::test {

class Caller {
public:
    explicit Caller(const std::filesystem::path& path) : socket_(::socket(AF_UNIX, SOCK_STREAM, 0)) {
        const api::SocketName name(path);
        sockaddr_un address{.sun_family = AF_UNIX};
        name.text().copy(address.sun_path, sizeof address.sun_path - 1);
        connect(address);
    }
    explicit Caller(std::uint16_t port) : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
        connect(sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}});
    }

    Caller& send(std::string_view text) {
        std::ignore = takes_all_of(text);
        return *this;
    }
    [[nodiscard]] bool takes_all_of(std::string_view text) const {
        return ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
    }
    // The server is asked to hang up after its answer, which so has an end that read() sees.
    Caller& ask(std::string_view request, std::string_view headers = "") {
        return ask_and_stay(request, fmt::format("Connection: close\r\n{}", headers));
    }
    Caller& ask_and_stay(std::string_view request, std::string_view headers = "") {
        return send(fmt::format("{} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", request, headers));
    }
    // All that has been received, once that holds `until` or the connection has ended.
    std::string read(std::string_view until = "\1") {
        std::array<char, 4096> piece{};
        for (ssize_t size = 0; received_.find(until) == std::string::npos &&
                               (size = ::recv(socket_.get(), piece.data(), piece.size(), 0)) > 0;)
            received_.append(piece.data(), size);
        return received_;
    }
    void read_a_little() const {
        std::array<char, 100> piece{};
        ::recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT);
    }
    [[nodiscard]] bool has_answer() const { return peek() > 0; }
    [[nodiscard]] bool is_cut_off() const { return peek() == 0; }

private:
    [[nodiscard]] ssize_t peek() const {
        char letter = 0;
        return ::recv(socket_.get(), &letter, 1, MSG_PEEK | MSG_DONTWAIT);
    }
    void connect(const auto& address) {
        // Less than the event stream's heartbeat.
        constexpr timeval limit{12, 0};
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
        EXPECT_EQ(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    }

    FileDescriptor socket_;
    std::string received_;
};

}  // namespace weft::test
