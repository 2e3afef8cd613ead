#include "apps/weft/live/client.hpp"

#include <httplib.h>

#include <cstdlib>

#include "api/http/socket_name.hpp"
#include "api/http/token.hpp"
#include "apps/weft/live/local_socket.hpp"
#include "base/text.hpp"
#include "config/options/listen_address.hpp"

namespace weft::cli {
namespace {

// Longer than any action may wait, and than the event stream is ever silent.
constexpr time_t longest_silence_seconds = 660;

[[noreturn]] void give_up(const Diagnostic& diagnostic, Exit exit = Exit::unreachable) {
    throw Stop{refuse({diagnostic}, exit)};
}

// The socket that the flags or the environment name, or else the usual one.
std::string chosen_socket(const Invocation& invocation) {
    const char* from_environment = std::getenv("WEFT_SOCKET");
    const std::string named = invocation.text("--socket", from_environment != nullptr ? from_environment : "");
    if (invocation.has("--manager")) return value_or_stop(socket_of_port(invocation.text("--manager")));
    return named.empty() ? value_or_stop(usual_socket()).string() : named;
}

class DaemonConnection {
public:
    explicit DaemonConnection(const Invocation& invocation) {
        if (invocation.has("--manager") && (invocation.has("--url") || invocation.has("--socket")))
            give_up({"E8015", "--manager, --socket and --url each say which weftd to ask.", "Give one of them."},
                    Exit::bad_input);
        if (invocation.has("--url") ? invocation.has("--socket")
                                    : invocation.has("--token_file") || invocation.has("--ca_file"))
            give_up({"E8302", "--url, --token_file and --ca_file are for TCP, and --socket is not.",
                     "Give one or the other."},
                    Exit::bad_input);
        if (invocation.has("--url"))
            use_tcp(invocation);
        else
            use_socket(chosen_socket(invocation));
        client_->set_connection_timeout(10);
        client_->set_read_timeout(longest_silence_seconds);
        client_->set_url_encode(false);
    }

    void send(httplib::Request& request) {
        httplib::Response response;
        httplib::Error error{};
        if (client_->send(request, response, error)) return;
        if (!socket_ || error != httplib::Error::Connection)
            give_up({"E8303", fmt::format("no whole answer came from {}: {}.", address_, httplib::to_string(error)),
                     socket_ ? "weftd may have stopped. Look at its log."
                             : "Check weftd's --listen, whether it speaks TLS, and --ca_file."});
        const bool is_forbidden = ::access(address_.c_str(), W_OK) != 0 && errno == EACCES;
        give_up({"E8304",
                 is_forbidden ? "is not open to this user." : "no weftd listens here.",
                 is_forbidden ? "Use sudo, or join the group that weftd's --socket_group names."
                              : "Start weftd, or say where it is with --socket, WEFT_SOCKET or OSM_CACHE_DIR.",
                 {.file = address_}});
    }

private:
    void use_socket(const std::string& path) {
        address_ = path;
        client_.emplace(socket_.emplace(address_).text(), 80);
        client_->set_address_family(AF_UNIX);
        client_->set_default_headers({{"Host", "localhost"}});
    }

    void use_tcp(const Invocation& invocation) {
        address_ = invocation.text("--url");
        if (address_.ends_with('/')) address_.pop_back();
        const std::size_t host = address_.starts_with("https://") ? 8 : address_.starts_with("http://") ? 7 : 0;
        if (host == 0 || !parse_listen_address(address_.substr(host)))
            give_up(
                {"E8305", fmt::format("--url cannot be {}.", address_), "Give http://HOST:PORT or https://HOST:PORT."},
                Exit::bad_input);
        client_.emplace(address_);
        if (invocation.has("--ca_file")) client_->set_ca_cert_path(invocation.text("--ca_file"));
        if (invocation.has("--token_file"))
            client_->set_bearer_token_auth(value_or_stop(api::read_token(invocation.text("--token_file"))));
    }

    std::string address_;  // the socket's path, or the URL
    std::optional<api::SocketName> socket_;
    std::optional<httplib::Client> client_;
};

[[noreturn]] void pass_on_refusal(int status, const std::string& body) {
    const JsonValue refusal = JsonValue::parse(body);
    if (!refusal["error"])
        give_up({"E8306", fmt::format("the answer, of HTTP status {}, is not weftd's.", status),
                 "Check --url or --socket."});
    for (const JsonValue& detail : refusal["details"].items()) fmt::print(stderr, "{}\n", diagnostic_text(detail));
    fmt::print(stderr, "{}\n", diagnostic_text(refusal["error"]));
    throw Stop{status == 400 || status == 404   ? Exit::bad_input
               : status == 409 || status == 504 ? Exit::found_trouble
                                                : Exit::unreachable};
}

void fetch(const Invocation& invocation, const Question& question, const std::function<void(std::string_view)>& take) {
    httplib::Params parameters = question.fixed;
    for (const std::string& name : question.passed)
        if (invocation.has(name)) parameters.emplace(lower_case(words(name, "-")[0]), invocation.text(name));
    if (invocation.has("--timeout")) parameters.emplace("timeout", invocation.text("--timeout"));

    int status = 0;
    std::string refusal;
    httplib::Request request;
    request.method = question.is_action ? question.method : "GET";
    request.body = question.body;
    if (!request.body.empty()) request.set_header("Content-Type", "application/json");
    request.path = parameters.empty() ? question.path : httplib::append_query_params(question.path, parameters);
    request.response_handler = [&](const httplib::Response& response) { return (status = response.status) != 0; };
    request.content_receiver = [&](const char* text, std::size_t size, std::uint64_t, std::uint64_t) {
        if (status == 200)
            take({text, size});
        else
            refusal.append(text, size);
        return true;
    };
    DaemonConnection(invocation).send(request);
    if (status != 200) pass_on_refusal(status, refusal);
}

}  // namespace

std::vector<Parameter> with_daemon_flags(std::vector<Parameter> own) {
    own.insert(own.end(),
               {{"--socket", "PATH", "weftd's socket; by default $WEFT_SOCKET, or weft.sock in the cache folder"},
                {"--manager", "GUID", "Of several managers on this host, the one on this port"},
                {"--url", "URL", "Its --listen address instead, as http://HOST:PORT or https://HOST:PORT"},
                {"--token_file", "FILE", "The token that actions need there"},
                {"--ca_file", "FILE", "The certificate to trust there, in place of the system's"}});
    return own;
}

JsonValue ask(const Invocation& invocation, const Question& question) {
    std::string body;
    fetch(invocation, question, [&](std::string_view piece) { body += piece; });
    JsonValue answer = JsonValue::parse(body);
    if (answer.is_null()) pass_on_refusal(200, "");
    return answer;
}

void ask_for_lines(const Invocation& invocation, const Question& question,
                   const std::function<void(std::string_view)>& take) {
    std::string unended;
    fetch(invocation, question, [&](std::string_view piece) {
        for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1))
            take(std::exchange(unended, {}).append(piece.substr(0, end)));
        unended += piece;
        std::fflush(stdout);
    });
}

std::string diagnostic_text(const JsonValue& diagnostic) {
    std::string place = diagnostic["file"] ? to_string(diagnostic["file"]) : "";
    if (diagnostic["line"]) place += fmt::format(":{}", diagnostic["line"]);
    const std::string remedy = to_string(diagnostic["remedy"]);
    return fmt::format("{} {}{}{}{}{}", diagnostic["code"], place, place.empty() ? "" : ": ", diagnostic["cause"],
                       remedy.empty() ? "" : "\n      ", remedy);
}

}  // namespace weft::cli
