#include "api/http/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "api/http/sockets.hpp"

namespace weft::api {
namespace {

// Reads until the client has ended, has sent that much, or has been silent that long.
void read_and_drop(int socket, std::uint64_t most_bytes, Duration silence) {
    std::array<char, 16 << 10> unread{};
    for (std::uint64_t dropped = 0; dropped < most_bytes && is_ready(socket, POLLIN, silence);) {
        const ssize_t size = ::recv(socket, unread.data(), unread.size(), MSG_DONTWAIT);
        if (size <= 0) return;
        dropped += size;
    }
}

}  // namespace

Connection::Connection(int accepted, const ClientLimits& limits)
    : socket(accepted), address(peer_address(accepted)), limits_(limits) {}

// To close a socket with bytes unread resets the connection, and a refusal that is on its way may be lost.
Connection::~Connection() { read_and_drop(socket, 1 << 20, 0s); }

void Connection::enter(Phase phase) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(phase_, phase) == phase) return;
    watched_ = std::chrono::steady_clock::now();
    stalled_ = {};
    is_stalled_ = false;
}

void Connection::note_body_bytes(std::size_t count) {
    const std::scoped_lock lock(mutex_);
    stalled_ -= std::min<Duration>(stalled_, static_cast<Duration::rep>(count) * limits_.time_for_body_byte);
}

void Connection::drop_input(std::uint64_t most_bytes) {
    enter(Phase::asking);
    ::shutdown(socket, SHUT_WR);
    read_and_drop(socket, most_bytes, 1s);
}

// Time counts against a client while it has sent nothing for us to read, or has left us no room to write.
void Connection::watch() {
    const std::scoped_lock lock(mutex_);
    const Instant now = std::chrono::steady_clock::now();
    is_stalled_ = !is_ready(socket, phase_ == Phase::answering ? POLLOUT : POLLIN);
    if (is_stalled_) stalled_ += now - watched_;
    watched_ = now;
    if (stalled_ > (phase_ == Phase::asking      ? limits_.time_to_ask
                    : phase_ == Phase::answering ? limits_.time_to_take_answer
                                                 : limits_.time_between_requests))
        cut();
}

Duration Connection::stall() const {
    const std::scoped_lock lock(mutex_);
    return is_stalled_ && !is_cut_ ? stalled_ : Duration{};
}

bool Connection::is_in(Phase phase) const {
    const std::scoped_lock lock(mutex_);
    return phase_ == phase && !is_cut_;
}

void Connection::cut() {
    is_cut_ = true;
    ::shutdown(socket, SHUT_RDWR);
}

}  // namespace weft::api
