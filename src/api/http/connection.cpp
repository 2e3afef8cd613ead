#include "api/http/connection.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace weft::api {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t largest_request = 16 << 10;
// Of waiting for the client, in all.
constexpr Duration time_to_ask = 10s;
constexpr Duration time_to_take_answer = 60s;
constexpr Duration time_to_leave = 500ms;

// ibsim's library takes over poll(), but not ppoll().
short ready(int socket, short events, Duration limit) {
    pollfd watched{socket, events, 0};
    const timespec timeout{limit / 1s, (limit % 1s).count()};
    return ::ppoll(&watched, 1, &timeout, nullptr) > 0 ? watched.revents : short{0};
}

}  // namespace

Result<TlsSettings> load_tls(const std::string& certificate_file, const std::string& key_file) {
    TlsSettings tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
    // It would otherwise ask the terminal for the passphrase of a key.
    SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return -1; });
    const std::string& key = key_file.empty() ? certificate_file : key_file;
    ERR_clear_error();
    const bool has_chain = SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) == 1;
    if (has_chain && SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(tls.get()) == 1)
        return tls;
    std::array<char, 256> reason{};
    ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
    return Diagnostic{"E8008",
                      fmt::format("is no {} for TLS: {}.", has_chain ? "key" : "certificate", reason.data()),
                      "The API stays off TCP. Give a PEM certificate and its key, without a passphrase, and restart.",
                      {.file = has_chain ? key : certificate_file}};
}

Connection::Connection(FileDescriptor socket, const TlsSettings& tls) : socket_(std::move(socket)) {
    if (!tls) return;
    tls_ = SSL_new(tls.get());
    if (tls_ == nullptr) throw std::bad_alloc();
    SSL_set_fd(tls_, socket_.get());
    SSL_set_accept_state(tls_);
}

Connection::~Connection() { SSL_free(tls_); }

bool Connection::await(short events, Duration allowed) {
    if (stalled_ >= allowed) return false;
    const Instant since = Clock::now() - stalled_;
    stalled_since_ = since;
    ready(socket(), events, allowed - stalled_);
    stalled_since_ = Instant{};
    stalled_ = Clock::now() - since;
    return true;
}

std::size_t Connection::transfer(short direction, Duration allowed, const std::function<long()>& attempt) {
    while (true) {
        if (tls_ != nullptr) ERR_clear_error();
        const long moved = attempt();
        if (moved > 0) return moved;
        if (tls_ != nullptr) {
            const int wish = SSL_get_error(tls_, static_cast<int>(moved));
            if (wish != SSL_ERROR_WANT_READ && wish != SSL_ERROR_WANT_WRITE) return 0;
            direction = wish == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
        } else if (moved == 0 || errno != EAGAIN) {
            return 0;
        }
        if (!await(direction, allowed)) return 0;
    }
}

std::size_t Connection::read(std::span<char> into) {
    if (taken_ == received_.size() && taken_ < largest_request) {
        std::array<char, 2048> piece{};
        received_.append(piece.data(), transfer(POLLIN, time_to_ask, [&]() -> long {
                             return tls_ != nullptr ? SSL_read(tls_, piece.data(), piece.size())
                                                    : ::recv(socket(), piece.data(), piece.size(), 0);
                         }));
    }
    const std::size_t count = received_.copy(into.data(), into.size(), taken_);
    taken_ += count;
    return count;
}

bool Connection::write(std::string_view text) {
    while (!text.empty()) {
        const std::size_t sent = transfer(POLLOUT, time_to_take_answer, [&]() -> long {
            return tls_ != nullptr ? SSL_write(tls_, text.data(), static_cast<int>(text.size()))
                                   : ::send(socket(), text.data(), text.size(), MSG_NOSIGNAL);
        });
        if (sent == 0) return false;
        text.remove_prefix(sent);
    }
    return true;
}

bool Connection::has_hung_up() const { return ready(socket(), POLLRDHUP, {}) != 0; }

// Closing a socket with bytes unread resets the connection, and the answer may be lost with it.
void Connection::finish() {
    if (tls_ != nullptr && SSL_is_init_finished(tls_) == 1) SSL_shutdown(tls_);
    ::shutdown(socket(), SHUT_WR);
    std::array<char, 16384> unread{};
    const Duration allowed = stalled_ + time_to_leave;
    for (int round = 0; round < 64 && await(POLLIN, allowed); ++round)
        if (::recv(socket(), unread.data(), unread.size(), 0) <= 0) return;
}

Duration Connection::stalled_for() const {
    const Instant since = stalled_since_;
    return since == Instant{} ? Duration{} : Clock::now() - since;
}

void Connection::cut() const { ::shutdown(socket(), SHUT_RDWR); }

}  // namespace weft::api
