#include "apps/weft/live/daemon_connection.hpp"

#include <httplib.h>

#include "api/http/token.hpp"

namespace weft::cli {
namespace {

// Longer than any action may wait, and than the event stream is ever silent.
constexpr Duration longest_silence = 660s;
constexpr unsigned most_attempts = 4;
constexpr std::uint64_t longest_retry_after_seconds = 2;

struct Attempt {
    DaemonConnection::Reply reply;  // its status is 0 if nothing came
    httplib::Error error{};

    [[nodiscard]] bool broke_off() const { return error == httplib::Error::Read || error == httplib::Error::Write; }
};

Attempt attempt(httplib::ClientImpl& client, const DaemonConnection::Request& wanted) {
    Attempt made;
    DaemonConnection::Reply& reply = made.reply;
    httplib::Request request;
    request.method = wanted.method;
    request.path = wanted.target;
    request.body = wanted.body;
    if (!request.body.empty()) request.set_header("Content-Type", "application/json");
    request.response_handler = [&](const httplib::Response& response) { return (reply.status = response.status) != 0; };
    request.content_receiver = [&](const char* text, std::size_t size, std::uint64_t, std::uint64_t) {
        if (reply.status == 200 && wanted.take)
            wanted.take({text, size});
        else
            reply.body.append(text, size);
        return true;
    };
    httplib::Response response;
    if (!client.send(request, response, made.error)) {
        if (made.error == httplib::Error::Success) made.error = httplib::Error::Read;
        return made;
    }
    reply.status = response.status;
    reply.retry_after_seconds = parse_number(response.get_header_value("Retry-After"));
    reply.takes_token = response.get_header_value(api::takes_token_header) == "yes";
    return made;
}

Diagnostic why_unanswered(const DaemonAddress& address, const Attempt& failed, bool is_order) {
    if (is_order && failed.broke_off())
        return {"E8320",
                fmt::format("no whole answer came from {}, which may have carried out the order.", address.text),
                "See `weft status` and `weft events` before you give it again."};
    if (address.tcp || failed.error != httplib::Error::Connection)
        return {"E8303",
                fmt::format("no whole answer came from {}: {}.", address.text, httplib::to_string(failed.error)),
                address.tcp ? "Check that weftd runs, its --listen, whether it speaks TLS, and --ca_file."
                            : "weftd may have stopped. Look at its log."};
    const bool is_forbidden = ::access(address.text.c_str(), W_OK) != 0 && errno == EACCES;
    return {"E8304",
            is_forbidden ? "is not open to this user." : "no weftd listens here.",
            is_forbidden ? "Use sudo, or join the group that weftd's --socket_group names."
                         : "Start weftd, or say where it is with --socket, WEFT_SOCKET or OSM_CACHE_DIR.",
            {.file = address.text}};
}

}  // namespace

DaemonConnection::DaemonConnection(DaemonAddress where) : address(std::move(where)) {
    if (!address.tcp) {
        client_ = std::make_unique<httplib::ClientImpl>(socket_name_.emplace(address.text).text(), 80);
        client_->set_address_family(AF_UNIX);
        client_->set_default_headers({{"Host", "localhost"}});
    } else if (address.has_tls) {
        client_ = std::make_unique<httplib::SSLClient>(address.tcp->host, address.tcp->port);
        client_->set_ca_cert_path(address.ca_file);
    } else {
        client_ = std::make_unique<httplib::ClientImpl>(address.tcp->host, address.tcp->port);
    }
    client_->set_tcp_nodelay(address.tcp.has_value());
    client_->set_connection_timeout(10s);
    client_->set_read_timeout(longest_silence);
    client_->set_write_timeout(60s);
    client_->set_url_encode(false);
    // The library's own stop() would wait for a connect() or a TLS handshake to end.
    client_->set_socket_options([this](int socket) {
        const std::scoped_lock lock(mutex_);
        socket_ = FileDescriptor(::fcntl(socket, F_DUPFD_CLOEXEC, 0));
    });
}

DaemonConnection::~DaemonConnection() = default;

Result<DaemonConnection::Reply> DaemonConnection::send(const Request& request) {
    if (!address.token.empty() && !sends_token_) {
        if (address.has_tls || is_loopback(address.tcp->host)) {
            sends_token_ = true;
        } else {
            const auto asked = send_until_heard({"HEAD", "/"});
            if (!asked) return asked.error();
            sends_token_ = asked->takes_token;
        }
        if (*sends_token_) client_->set_bearer_token_auth(address.token);
    }
    return send_until_heard(request);
}

// A crowded manager tells a client to come again, or cuts off one that is slow to ask, as on an overloaded host.
Result<DaemonConnection::Reply> DaemonConnection::send_until_heard(const Request& request) {
    const bool is_order = request.method != "GET" && request.method != "HEAD";
    const Instant began = std::chrono::steady_clock::now();
    for (unsigned count = 1;; ++count) {
        Attempt made = attempt(*client_, request);
        const bool is_whole = made.error == httplib::Error::Success;
        const std::uint64_t wait = made.reply.retry_after_seconds.value_or(0);
        const bool was_crowded_out = is_whole ? made.reply.status == 429 && wait <= longest_retry_after_seconds
                                              : made.broke_off() && made.reply.status == 0;
        if (was_crowded_out && !is_order && count < most_attempts &&
            std::chrono::steady_clock::now() - began < longest_silence && pause(std::chrono::seconds(wait)))
            continue;
        if (is_whole) return std::move(made.reply);
        return why_unanswered(address, made, is_order);
    }
}

bool DaemonConnection::pause(Duration time) {
    std::unique_lock lock(mutex_);
    return !hung_up_.wait_for(lock, time, [this] { return has_hung_up_; });
}

void DaemonConnection::hang_up() {
    const std::scoped_lock lock(mutex_);
    has_hung_up_ = true;
    hung_up_.notify_all();
    if (socket_) ::shutdown(socket_.get(), SHUT_RDWR);
}

}  // namespace weft::cli
