#include "api/http/protocol.hpp"

#include <httplib.h>

#include "api/answers/call.hpp"
#include "api/http/sockets.hpp"

namespace weft::api {
namespace {

// Half of an address's places, so that the rest always serve other requests.
constexpr unsigned most_followers = 16;

class ConnectionStream final : public httplib::Stream {
public:
    explicit ConnectionStream(Connection& connection) : connection_(connection) {}

    [[nodiscard]] bool is_readable() const override { return true; }
    [[nodiscard]] bool is_writable() const override { return true; }
    ssize_t read(char* into, std::size_t size) override {
        const std::size_t count = connection_.read({into, size});
        // The library matches a Range with a recursive regex, which a long one could take beyond the thread's stack.
        // No header that we read begins with an R.
        for (char& letter : std::span(into, count))
            if (std::exchange(previous_, letter) == '\n' && (letter == 'R' || letter == 'r')) letter = '_';
        return count > 0 ? static_cast<ssize_t>(count) : -1;
    }
    ssize_t write(const char* text, std::size_t size) override {
        return connection_.write({text, size}) ? static_cast<ssize_t>(size) : -1;
    }
    void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
    [[nodiscard]] socket_t socket() const override { return connection_.socket(); }

private:
    Connection& connection_;
    char previous_ = 0;
};

// The library's parser and writer, without its sockets and its threads.
class Exchange final : private httplib::Server {
public:
    Exchange(Connection& connection, const Gate& gate, Service& service, std::atomic<unsigned>& followers)
        : connection_(connection), gate_(gate), service_(service), followers_(followers) {
        // It streams only while it believes that it listens.
        svr_sock_ = connection.socket();
        set_default_headers({{"Content-Security-Policy",
                              "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                             {"X-Content-Type-Options", "nosniff"},
                             {"Cross-Origin-Resource-Policy", "same-origin"},
                             {"Referrer-Policy", "no-referrer"},
                             {"Cache-Control", "no-store"}});
        set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
            fill(response, answer(request));
            return HandlerResponse::Handled;
        });
    }
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange() override { followers_ -= static_cast<unsigned>(follows_); }

    void run() {
        ConnectionStream stream(connection_);
        bool closed = false;
        process_request(stream, true, closed, [](httplib::Request& request) {
            // Its compression would take seconds over one scrape.
            request.headers.erase("Accept-Encoding");
        });
    }

private:
    Response answer(const httplib::Request& asked) {
        const auto header = [&](const char* name) { return asked.get_header_value(name); };
        const auto may_act = gate_.admit(
            asked.path, {header("Host"), header("Origin"), header("Sec-Fetch-Site"), header("Authorization")});
        if (!may_act) return may_act.error();
        if (asked.has_header("Transfer-Encoding") ||
            header("Content-Length").find_first_not_of('0') != std::string::npos)
            return response_to(
                {413, {"E8009", "no request has a body.", "Put the parameters in the query, after a ?."}});

        // Only an action needs the name, and to look a user up may take a directory server.
        const auto caller = [&] { return asked.method == "GET" ? "a client" : peer_name(connection_.socket()); };
        Request request{asked.method == "HEAD" ? "GET" : asked.method, asked.path, asked.params,
                        *may_act ? caller() : "", [this] { return connection_.has_hung_up(); }};
        if (asked.path == "/v1/events/stream" && asked.has_header("Last-Event-ID")) {
            request.parameters.erase("after");
            request.parameters.emplace("after", header("Last-Event-ID"));
        }
        Response response = service_.answer(request);
        follows_ = response.is_endless;
        if (!follows_ || ++followers_ <= most_followers) return response;
        return response_to({429,
                            {"E8010", fmt::format("{} clients follow the events already.", most_followers),
                             "Close one, or ask for /v1/events now and then."}});
    }

    void fill(httplib::Response& out, Response response) {
        out.status = response.status;
        if (response.status == 401) out.set_header("WWW-Authenticate", "Bearer");
        if (!response.stream) return out.set_content(response.body, response.content_type);
        out.set_chunked_content_provider(
            response.content_type, [this, stream = std::move(response.stream)](std::size_t, httplib::DataSink& sink) {
                bool is_whole = true;
                stream([&](std::string_view text) {
                    if (text.empty()) return !follows_ || !connection_.has_hung_up();
                    return is_whole = is_whole && sink.write(text.data(), text.size());
                });
                if (is_whole) sink.done();
                return is_whole;
            });
    }

    Connection& connection_;
    const Gate& gate_;
    Service& service_;
    std::atomic<unsigned>& followers_;
    bool follows_ = false;
};

}  // namespace

void serve_request(Connection& connection, const Gate& gate, Service& service, std::atomic<unsigned>& followers) {
    Exchange(connection, gate, service, followers).run();
    connection.finish();
}

}  // namespace weft::api
