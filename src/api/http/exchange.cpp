#include "api/http/exchange.hpp"

#include <microhttpd.h>
#include <poll.h>

#include "api/http/sockets.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr auto standard_headers = std::to_array<std::pair<const char*, const char*>>({
    {"Connection", "close"},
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

Exchange::Exchange(MHD_Connection& connection, const Site& site, std::atomic<unsigned>& followers)
    : connection_(connection),
      socket_(MHD_get_connection_info(&connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd),
      site_(site),
      followers_(followers) {}

Exchange::~Exchange() {
    if (is_follower_) --followers_;
    // To close a socket with bytes unread resets the connection, and a refusal that is on its way may be lost.
    std::array<char, 16 << 10> unread{};
    for (int round = 0; round < 64; ++round)
        if (::recv(socket_, unread.data(), unread.size(), MSG_DONTWAIT) <= 0) break;
}

void Exchange::take_target(std::string_view target) {
    request_.path = target.substr(0, target.find('?'));
    target_size_ = target.size();
}

bool Exchange::take(std::string_view method, std::string_view piece) noexcept try {
    const bool is_first = !std::exchange(has_headers_, true);
    // The library lets us answer only before the body or after all of it, so what is over the limit is read and
    // dropped.
    body_size_ += piece.size();
    if (body_size_ <= site_.limits.body_bytes) request_.body += piece;
    if (!piece.empty() || (is_first && !body_is_too_large())) return true;
    is_asking_ = false;
    return send(respond(method));
} catch (const Refused& refused) {
    return send(response_to(refused));
} catch (const std::exception& error) {
    report(error);
    return false;
}

bool Exchange::body_is_too_large() const {
    return std::max(body_size_, parse_number(header("Content-Length")).value_or(0)) > site_.limits.body_bytes;
}

void Exchange::report(const std::exception& error) const {
    site_.log.report({"E8011", fmt::format("An answer of the API broke off: {}.", error.what()),
                      "The fabric is not affected. This is a fault in Weft; please report it."});
}

std::string Exchange::header(const char* name) const {
    const char* value = MHD_lookup_connection_value(&connection_, MHD_HEADER_KIND, name);
    return value != nullptr ? value : "";
}

void Exchange::check_sizes() const {
    const ClientLimits& limits = site_.limits;
    const auto is_long = [&](const auto& each) { return each.first.size() + each.second.size() > limits.line_bytes; };
    const bool target_is_long = target_size_ > limits.line_bytes;
    if (target_is_long || std::ranges::any_of(values_of(connection_, MHD_HEADER_KIND), is_long) ||
        MHD_get_connection_info(&connection_, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
            limits.header_bytes)
        throw Refused{
            target_is_long ? 414 : 431,
            {"E8018", "the request's URL or headers are too long.",
             fmt::format("Send at most {} bytes in a line, and {} in all.", limits.line_bytes, limits.header_bytes)}};
    if (body_is_too_large())
        throw Refused{413,
                      {"E8009", fmt::format("the request's body is larger than {} bytes.", limits.body_bytes),
                       "Send it in several requests."}};
}

Response Exchange::respond(std::string_view method) {
    const auto may_act = site_.gate.admit(
        request_.path, {header("Host"), header("Origin"), header("Sec-Fetch-Site"), header("Authorization")});
    if (!may_act) return may_act.error();
    check_sizes();

    request_.method = method == "HEAD" ? "GET" : method;
    request_.parameters = values_of(connection_, MHD_GET_ARGUMENT_KIND);
    // Only an action logs the name, and to look a user up may mean asking a directory server.
    if (*may_act) request_.caller = request_.method == "GET" ? "a client" : peer_name(socket_);
    request_.last_event_id = header("Last-Event-ID");
    request_.is_abandoned = [this] { return is_ready(socket_, POLLRDHUP); };

    Response response = site_.respond(request_);
    if (response.is_endless && ++followers_ > site_.limits.followers) {
        --followers_;
        throw Refused{429,
                      {"E8010", fmt::format("{} clients follow the events already.", site_.limits.followers),
                       "Close one, or ask for /v1/events now and then."}};
    }
    is_follower_ = response.is_endless;
    return response;
}

bool Exchange::send(Response response) {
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
    for (const auto& [name, value] : response_.headers)
        MHD_add_response_header(sent.get(), name.c_str(), value.c_str());
    return MHD_queue_response(&connection_, response_.status, sent.get()) == MHD_YES;
}

ssize_t Exchange::give(std::span<char> buffer) noexcept try {
    while (unsent_.empty()) {
        const auto piece = response_.stream();
        if (!piece) return MHD_CONTENT_READER_END_OF_STREAM;
        if (piece->empty() && request_.is_abandoned()) return MHD_CONTENT_READER_END_WITH_ERROR;
        unsent_ = *piece;
    }
    const std::size_t size = unsent_.copy(buffer.data(), buffer.size());
    unsent_.remove_prefix(size);
    return static_cast<ssize_t>(size);
} catch (const std::exception& error) {
    report(error);
    return MHD_CONTENT_READER_END_WITH_ERROR;
}

// Time counts against a client while it has sent nothing for us to read, or has left us no room to write.
void Exchange::watch() {
    const Instant now = std::chrono::steady_clock::now();
    const bool is_asking = is_asking_;
    is_stalled_ = !is_ready(socket_, is_asking ? POLLIN : POLLOUT);
    if (is_stalled_) stalled_ += now - watched_;
    watched_ = now;
    if (is_asking ? now - connected_ > site_.limits.time_to_ask : stalled_ > site_.limits.time_to_take_answer) cut();
}

void Exchange::cut() const { ::shutdown(socket_, SHUT_RDWR); }

}  // namespace weft::api
