// A request and its response, as both the HTTP server and the endpoints see them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace weft::api {

struct Request {
    std::string method = "GET";
    std::string path;  // still percent-encoded, so that a name in it may hold a slash
    std::multimap<std::string, std::string> parameters;
    std::string caller;  // who asks, for the log; empty if the caller may only read
    std::string body;
    bool is_confidential = false;        // the connection is TLS, loopback or the Unix socket
    std::string last_event_id;           // the header with which a browser resumes an event stream
    std::function<bool()> is_abandoned;  // if set, whether the client has hung up
};

// A body that is made while it is sent. Each call returns the next piece, which stays valid until the next call, or
// nothing at the end. An empty piece means "nothing yet".
using Stream = std::function<std::optional<std::string_view>()>;

struct Response {
    int status = 200;
    std::string content_type = "application/json";
    std::map<std::string, std::string> headers;
    std::string body;
    Stream stream;            // if set, in place of the body
    bool is_endless = false;  // the stream goes on for as long as the client listens
};

inline constexpr const char* plain_text = "text/plain; charset=utf-8";

// Thrown wherever a request turns out to have no answer, and turned into the error response.
struct Refused {
    int status = 400;
    Diagnostic error;
    Diagnostics details;
    std::map<std::string, std::string> headers;
    std::string master_url;  // where to ask instead
};
Response response_to(const Refused& refused);

// The 429 that tells a client when to come again.
inline Refused too_many_requests(Diagnostic why, Duration wait) {
    return {.status = 429,
            .error = std::move(why),
            .headers = {{"Retry-After", std::to_string(std::chrono::ceil<std::chrono::seconds>(wait).count())}}};
}

}  // namespace weft::api
