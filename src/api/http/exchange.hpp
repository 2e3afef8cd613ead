// One request and its answer. libmicrohttpd parses and sends; this checks the request against the Gate and the limits
// before its body is read, and has it answered. It lives on its connection's thread.
#pragma once

#include <span>

#include "api/http/connection.hpp"

struct MHD_Connection;

namespace weft::api {

class Exchange {
public:
    // The target is the path with its query.
    Exchange(MHD_Connection& http, Connection& connection, OpenSite& site, std::string_view target);
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange();

    // Called with no text after the headers, then with each piece of the body, then with no text again.
    // False closes the connection.
    bool take(std::string_view method, std::string_view piece) noexcept;
    // Called once the whole answer is sent.
    void finish();

private:
    [[nodiscard]] std::string header(const char* name) const;
    [[nodiscard]] Gate::Headers gate_headers() const;
    void admit(std::string_view method);
    void check_header_sizes() const;
    void expect_body();
    void take_body(std::string_view piece);
    void await_turn();
    Response respond();
    bool send(Response response);
    // Fills the buffer from the response's stream. Returns the size, or one of the library's marks for the end.
    ssize_t give(std::span<char> buffer) noexcept;
    [[nodiscard]] bool is_abandoned() const;
    void report(const std::exception& error) const;

    MHD_Connection& http_;
    Connection& connection_;
    OpenSite& site_;

    Request request_;
    const std::size_t target_size_;
    bool has_headers_ = false;
    Visitor visitor_;
    bool may_act_ = false;
    bool has_unread_body_ = false;
    std::size_t most_body_bytes_ = 0;
    std::uint64_t body_size_ = 0;  // as sent; only what is within the limit is kept

    std::atomic<unsigned>* followers_ = nullptr;  // the count that this one is in, if any
    Response response_;
    std::string_view unsent_;
};

}  // namespace weft::api
