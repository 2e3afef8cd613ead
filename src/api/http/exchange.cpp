#include "api/http/exchange.hpp"

#include <microhttpd.h>
#include <poll.h>

#include "api/http/sockets.hpp"
#include "api/page/files.hpp"
#include "api/router.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

// Of a refused request's body, so much is read from a stranger and dropped.
constexpr std::uint64_t most_dropped_bytes = 1 << 20;

constexpr auto standard_headers = std::to_array<std::pair<const char*, const char*>>({
    {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
});

// The request's headers, or its query's parameters.
std::multimap<std::string, std::string> values_of(MHD_Connection& connection, MHD_ValueKind kind) {
    std::multimap<std::string, std::string> values;
    const auto add = [](void* all, MHD_ValueKind, const char* name, std::size_t name_size, const char* value,
                        std::size_t value_size) {
        if (name_size + value_size > 0)
            static_cast<decltype(values)*>(all)->emplace(std::string_view(name, name_size),
                                                         std::string_view(value, value_size));
        return MHD_YES;
    };
    MHD_get_connection_values_n(&connection, kind, add, &values);
    return values;
}

}  // namespace

Exchange::Exchange(MHD_Connection& http, Connection& connection, OpenSite& site, std::string_view target)
    : http_(http), connection_(connection), site_(site), target_size_(target.size()) {
    request_.path = target.substr(0, target.find('?'));
    connection_.enter(Connection::Phase::asking);
}

Exchange::~Exchange() {
    if (followers_ != nullptr) --*followers_;
    if (connection_.has_turn.exchange(false)) site_.turns.give_back();
}

bool Exchange::take(std::string_view method, std::string_view piece) noexcept try {
    if (!std::exchange(has_headers_, true))
        admit(method);
    else if (!piece.empty())
        take_body(piece);
    else
        return send(respond());
    return true;
} catch (const Refused& refused) {
    return send(response_to(refused));
} catch (const std::exception& error) {
    report(error);
    return false;
}

void Exchange::finish() {
    if (has_unread_body_) connection_.drop_input(may_act_ ? UINT64_MAX : most_dropped_bytes);
    connection_.enter(Connection::Phase::idle);
}

void Exchange::report(const std::exception& error) const {
    site_.log.report({"E8011", fmt::format("An answer of the API broke off: {}.", error.what()),
                      "The fabric is not affected. This is a fault in Weft; please report it."});
}

std::string Exchange::header(const char* name) const {
    const char* value = MHD_lookup_connection_value(&http_, MHD_HEADER_KIND, name);
    return value != nullptr ? value : "";
}

Gate::Headers Exchange::gate_headers() const {
    Gate::Headers headers{header("Host"), header("Origin"), header("Sec-Fetch-Site"), header("Authorization")};
    // A proxy may add a line of its own after the client's.
    const auto note = [](void* all, MHD_ValueKind, const char* given, const char* value) {
        Gate::Headers& found = *static_cast<Gate::Headers*>(all);
        const std::string name = lower_case(given);
        if (name == "x-forwarded-for" && value != nullptr) found.forwarded_for = value;
        if (name == "x-forwarded-proto" && value != nullptr) found.forwarded_proto = value;
        if (name.starts_with("x-forwarded-") || name == "forwarded" || name == "x-real-ip" || name == "via")
            found.names_a_proxy = true;
        return MHD_YES;
    };
    MHD_get_connection_values(&http_, MHD_HEADER_KIND, note, &headers);
    return headers;
}

void Exchange::admit(std::string_view method) {
    has_unread_body_ = !header("Transfer-Encoding").empty() || parse_number(header("Content-Length")).value_or(0) > 0;
    request_.method = method == "HEAD" ? "GET" : method;
    const Gate::Headers headers = gate_headers();
    visitor_ = site_.gate.identify(connection_.address, headers);
    visitor_.has_shown_token = connection_.is_trusted && connection_.token_shown_by == visitor_.name;
    may_act_ = site_.gate.admit(visitor_, request_, headers, std::chrono::steady_clock::now());
    connection_.is_trusted = may_act_;
    connection_.token_shown_by = visitor_.name;
    check_header_sizes();

    request_.parameters = values_of(http_, MHD_GET_ARGUMENT_KIND);
    // Only an action logs the name, and to look a user up may mean asking a directory server.
    if (may_act_)
        request_.caller = !site_.rules.is_local      ? visitor_.name
                          : request_.method == "GET" ? "a client"
                                                     : peer_user(connection_.socket);
    request_.last_event_id = header("Last-Event-ID");
    request_.is_abandoned = [this] { return is_abandoned(); };
    request_.is_confidential = visitor_.is_confidential;
    if (has_unread_body_) expect_body();
}

void Exchange::check_header_sizes() const {
    const ClientLimits& limits = site_.limits;
    const auto is_long = [&](const auto& each) { return each.first.size() + each.second.size() > limits.line_bytes; };
    const bool target_is_long = target_size_ > limits.line_bytes;
    if (target_is_long || std::ranges::any_of(values_of(http_, MHD_HEADER_KIND), is_long) ||
        MHD_get_connection_info(&http_, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size > limits.header_bytes)
        throw Refused{
            target_is_long ? 414 : 431,
            {"E8018", "the request's URL or headers are too long.",
             fmt::format("Send at most {} bytes in a line, and {} in all.", limits.line_bytes, limits.header_bytes)}};
}

void Exchange::expect_body() {
    most_body_bytes_ = site_.most_body_bytes(request_);
    if (!may_act_) throw body_too_large(request_.path, 0);
    const std::uint64_t announced = parse_number(header("Content-Length")).value_or(0);
    if (announced > most_body_bytes_) throw body_too_large(request_.path, most_body_bytes_);
    request_.body.reserve(announced);
}

// The library lets us answer only before the body or after all of it, so chunks past the limit are read and dropped.
void Exchange::take_body(std::string_view piece) {
    body_size_ += piece.size();
    if (body_size_ > most_body_bytes_) return;
    request_.body += piece;
    connection_.note_body_bytes(piece.size());
}

// Each stranger that waits holds a connection. A quick queue soon lets it go, but a slow one would keep all others out.
void Exchange::await_turn() {
    const Turns::Queue queue = site_.turns.queue();
    if (!visitor_.is_near && queue.length >= site_.limits.connections / 2 &&
        queue.longest_wait > site_.limits.longest_queue)
        throw too_many_requests(
            {"E8027", "too many requests without the token are waiting.", "Ask again later, or send the token."},
            site_.limits.longest_queue);
    site_.turns.take();
    connection_.has_turn = true;
}

Response Exchange::respond() {
    has_unread_body_ = false;
    connection_.enter(Connection::Phase::answering);
    if (body_size_ > most_body_bytes_) throw body_too_large(request_.path, most_body_bytes_);
    if (!may_act_ && !page_file(request_.path)) await_turn();

    Response response = site_.respond(std::move(request_));
    if (!response.is_endless) return response;
    followers_ = may_act_ ? &site_.trusted_followers : &site_.other_followers;
    if (++*followers_ > site_.limits.followers)
        throw too_many_requests({"E8010", fmt::format("{} clients follow the events already.", site_.limits.followers),
                                 "Close one, or ask for /v1/events now and then."},
                                1min);
    return response;
}

bool Exchange::send(Response response) {
    connection_.enter(Connection::Phase::answering);
    connection_.is_trusted = may_act_;
    response_ = std::move(response);
    const auto read_stream = [](void* self, std::uint64_t /*position*/, char* buffer, std::size_t size) {
        return static_cast<Exchange*>(self)->give({buffer, size});
    };
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> sent(
        response_.stream
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 16 << 10, read_stream, this, nullptr)
            : MHD_create_response_from_buffer(response_.body.size(), response_.body.data(), MHD_RESPMEM_PERSISTENT),
        MHD_destroy_response);
    if (!sent) return false;
    response_.headers.insert(standard_headers.begin(), standard_headers.end());
    response_.headers["Content-Type"] = response_.content_type;
    if (!site_.rules.is_local)
        response_.headers[takes_token_header] = site_.gate.takes_token_of(visitor_) ? "yes" : "no";
    // Only the token buys a connection that is kept. On the Unix socket a new one costs next to nothing.
    if (!may_act_ || site_.rules.is_local) response_.headers["Connection"] = "close";
    for (const auto& [name, value] : response_.headers)
        MHD_add_response_header(sent.get(), name.c_str(), value.c_str());
    return MHD_queue_response(&http_, response_.status, sent.get()) == MHD_YES;
}

ssize_t Exchange::give(std::span<char> buffer) noexcept try {
    while (unsent_.empty()) {
        const auto piece = response_.stream();
        if (!piece) return MHD_CONTENT_READER_END_OF_STREAM;
        if (piece->empty() && is_abandoned()) return MHD_CONTENT_READER_END_WITH_ERROR;
        unsent_ = *piece;
    }
    const std::size_t size = unsent_.copy(buffer.data(), buffer.size());
    unsent_.remove_prefix(size);
    return static_cast<ssize_t>(size);
} catch (const std::exception& error) {
    report(error);
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

bool Exchange::is_abandoned() const { return is_ready(connection_.socket, POLLRDHUP); }

}  // namespace weft::api
