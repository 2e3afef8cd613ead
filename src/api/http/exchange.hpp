// One client's connection, which carries one request. libmicrohttpd parses and sends; this checks the request against
// the limits and the Gate, and has it answered.
#pragma once

#include <atomic>
#include <span>

#include "api/http/gate.hpp"
#include "base/log.hpp"
#include "base/time.hpp"

struct MHD_Connection;

namespace weft::api {

// What clients may use, at one address.
struct ClientLimits {
    std::size_t line_bytes = 8 << 10;
    std::size_t header_bytes = 16 << 10;
    std::size_t body_bytes = 1 << 20;
    unsigned clients = 32;
    unsigned followers = 16;  // clients of endless streams, so that room is left for other requests
    // These are totals, so a client gains nothing by sending or reading a byte now and then.
    Duration time_to_ask = 10s;
    Duration time_to_take_answer = 60s;
    Duration stall_when_full = 250ms;  // after this, a client loses its connection to one that is waiting
};

// What the exchanges at one address share.
struct Site {
    Gate gate;
    std::function<Response(const Request&)> respond;
    const Log& log;
    ClientLimits limits;
};

class Exchange {
public:
    Exchange(MHD_Connection& connection, const Site& site, std::atomic<unsigned>& followers);
    ~Exchange();

    // These two are called on the connection's own thread, in this order. The target is the path with its query.
    void take_target(std::string_view target);
    // Called with no text after the headers, then with each piece of the body, then with no text again.
    // False closes the connection.
    bool take(std::string_view method, std::string_view piece) noexcept;

    // These three are for the one thread that watches all clients. watch() cuts this one off if its time is up.
    void watch();
    // How long it has kept us waiting in all, or 0 unless it did at the last watch().
    [[nodiscard]] Duration stall() const { return is_stalled_ ? stalled_ : Duration{}; }
    void cut() const;

private:
    [[nodiscard]] std::string header(const char* name) const;
    [[nodiscard]] bool body_is_too_large() const;
    void check_sizes() const;
    Response respond(std::string_view method);
    bool send(Response response);
    // Fills the buffer from the response's stream. Returns the size, or one of the library's marks for the end.
    ssize_t give(std::span<char> buffer) noexcept;
    void report(const std::exception& error) const;

    MHD_Connection& connection_;
    const int socket_;
    const Site& site_;
    std::atomic<unsigned>& followers_;

    Request request_;
    std::size_t target_size_ = 0;
    std::uint64_t body_size_ = 0;  // as sent; only what is within the limit is kept
    bool has_headers_ = false;
    bool is_follower_ = false;
    Response response_;
    std::string_view unsent_;
    std::atomic<bool> is_asking_ = true;

    const Instant connected_ = std::chrono::steady_clock::now();
    Instant watched_ = connected_;
    Duration stalled_{};
    bool is_stalled_ = false;
};

}  // namespace weft::api
