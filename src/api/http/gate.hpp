// Decides from a request's address and headers whether it is refused, may read, or may also change things. It limits
// the rate of requests without the token, and of wrong tokens.
#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "api/http/rate_limit.hpp"
#include "api/http/token.hpp"
#include "api/message.hpp"
#include "base/log.hpp"

namespace weft::api {

struct GateRules {
    bool is_local = false;  // a Unix socket: whoever could open it may act
    std::string token;      // empty for none
    std::vector<std::string> host_names;
    bool has_tls = false;
    bool open_reads = false;       // beyond loopback too, reads need no token
    bool trusted_network = false;  // beyond loopback too, the token may come in clear text

    // These are for each address. A client with the token has no limit.
    Rate requests{200, 20ms};
    Rate loopback_requests{10'000, 1ms};  // a tunnel may bring a query from every host at once
    Rate wrong_tokens{10, 6s};
};

// Who is behind a request.
struct Visitor {
    std::string name;              // its IP address, for the log and the limits
    bool is_near = false;          // on the Unix socket, or on loopback and not through a proxy
    bool is_confidential = false;  // nobody on the network can read what it sends and gets
    bool has_shown_token = false;  // earlier on this connection
};

// Any thread may call it.
class Gate {
public:
    // Each is empty if the request has none.
    struct Headers {
        std::string host, origin, fetch_site, authorization;
        std::string forwarded_for, forwarded_proto;  // X-Forwarded-For and X-Forwarded-Proto
        bool names_a_proxy = false;                  // in any other header
    };

    Gate(GateRules rules, const Log& log);

    // `address` is that of the connection's other end.
    [[nodiscard]] Visitor identify(const std::string& address, const Headers& headers) const;
    [[nodiscard]] bool takes_token_of(const Visitor& visitor) const;
    // Whether the request may act. Throws Refused if it may not even read.
    bool admit(const Visitor& visitor, const Request& request, const Headers& headers, Instant now);

private:
    void check_site(const Request& request, const Headers& headers) const;
    void check_token(const Visitor& visitor, const std::string& offered, Instant now);
    void count_request(const Visitor& visitor, Instant now);
    [[nodiscard]] Refused lack_of_token(const Visitor& visitor) const;

    const GateRules rules_;
    const TokenDigest token_;

    std::mutex mutex_;  // guards the rest
    RateLimit requests_, loopback_requests_;
    // A client that repeats an old token guesses nothing, and must not lock out the others at its address. So every
    // wrong token is a failure, but only one that has not been seen lately is a guess.
    RateLimit failures_, guesses_;
    std::deque<TokenDigest> seen_lately_;
    ThrottledLog log_;
};

}  // namespace weft::api
