// What is served at one address, to whom, and within which limits. A stranger is a client on TCP that has not shown the
// token. The limits are such that strangers cannot keep the others out.
#pragma once

#include <atomic>

#include "api/http/gate.hpp"
#include "api/http/turns.hpp"

namespace weft::api {

struct ClientLimits {
    std::size_t line_bytes = 8 << 10;
    std::size_t header_bytes = 16 << 10;
    // Each has a thread. The library waits with select(), so all addresses together must stay well below 1,024.
    unsigned connections = 256;
    unsigned turns = 32;      // strangers' requests that are worked on at once
    unsigned followers = 16;  // of endless streams: so many strangers, and as many others
    // If a stranger has waited this long for a turn, and half the connections wait too, no more join them from afar.
    Duration longest_queue = 2s;

    // These are totals for one request, so a client gains nothing by sending or reading a byte now and then.
    Duration time_to_ask = 10s;
    Duration time_for_body_byte = 10us;  // on top of that
    Duration time_to_take_answer = 60s;
    Duration time_between_requests = 120s;  // more than the 90 s after which Go's clients hang up themselves
    Duration stall_when_full = 500ms;       // after this, a client may lose its place to one that is waiting
};

struct Site {
    GateRules rules;
    std::function<Response(Request)> respond;
    // Asked before the body is read. It throws Refused if the request can have no answer.
    std::function<std::size_t(const Request&)> most_body_bytes;
    const Log& log;
    ClientLimits limits;
};

// A site, with what the requests to it share.
struct OpenSite : Site {
    explicit OpenSite(Site site) : Site(std::move(site)) {}

    Gate gate{rules, log};
    Turns turns{limits.turns};
    std::atomic<unsigned> trusted_followers = 0, other_followers = 0;
};

}  // namespace weft::api
