#include "replica/http_link.hpp"

#include <httplib.h>
#include <openssl/x509.h>

#include <nlohmann/json.hpp>

#include "base/mailbox.hpp"
#include "config/options/listen_address.hpp"

namespace weft::replica {
namespace {

// A peer on a management network connects in a millisecond, and takes a whole copy in less than a second.
constexpr Duration longest_connect = 1s, longest_silence = 5s;

// The cause and the remedy that a refusal of the API holds.
Diagnostic refusal_in(const httplib::Response& response) {
    constexpr std::size_t longest_refusal = 4096;
    const auto body = nlohmann::json::parse(response.body.substr(0, longest_refusal), nullptr, false);
    const auto text = [&body](const char* path, const std::string& otherwise) {
        const nlohmann::json::json_pointer place(path);
        return body.contains(place) && body[place].is_string() ? body[place].get<std::string>() : otherwise;
    };
    return {
        "E2504",
        fmt::format("it refuses, with HTTP status {}: {}", response.status, text("/error/cause", "no cause is given.")),
        response.status == 401 || response.status == 429
            ? "Put the same token in each manager's --token_file, and restart the one that changes."
            : text("/error/remedy", "Check the URL in --peer.")};
}

std::unique_ptr<httplib::ClientImpl> client_for(const Url& url, const ApiOptions& options) {
    if (!url.is_https) return std::make_unique<httplib::ClientImpl>(url.address.host, url.address.port);
    auto client = std::make_unique<httplib::SSLClient>(url.address.host, url.address.port);
    if (!options.peer_ca_file.empty())
        client->set_ca_cert_path(options.peer_ca_file);
    else
        client->set_ca_cert_path(options.certificate_file, X509_get_default_cert_dir());
    return client;
}

class HttpLink final : public Link {
public:
    HttpLink(Url url, Result<std::string> token, const ApiOptions& options)
        : url_(std::move(url)), client_(client_for(url_, options)) {
        if (!token)
            obstacle_ = token.error();
        else if (!is_confidential() && !options.trusted_network)
            obstacle_ = {"E2505", "the token would cross the network in clear text, so it is not sent.",
                         "Use https, or give both managers --trusted_network."};
        else
            client_->set_bearer_token_auth(*token);
        client_->set_connection_timeout(longest_connect);
        client_->set_read_timeout(longest_silence);
        client_->set_write_timeout(longest_silence);
        client_->set_keep_alive(true);
        client_->set_tcp_nodelay(true);
        client_->set_decompress(false);
    }
    ~HttpLink() override {
        loop_.stop();
        client_->stop();
    }

    [[nodiscard]] const std::string& url() const override { return url_.text; }
    [[nodiscard]] bool is_confidential() const override { return url_.is_https || is_loopback(url_.address.host); }
    void send(Message request, Reader reader) override { outbox_.post({std::move(request), std::move(reader)}); }

private:
    Result<Message> exchange(const Message& message) {
        if (obstacle_) return *obstacle_;
        httplib::Response response;
        httplib::Request request;
        request.method = "POST";
        request.path = "/v1/peer";
        request.set_header("Content-Type", "application/msgpack");
        request.body = encode(message);
        request.content_receiver = [&response](const char* bytes, std::size_t size, std::uint64_t, std::uint64_t) {
            return response.body.append(bytes, size).size() <= longest_message;
        };
        httplib::Error error{};
        if (client_->send(request, response, error))
            return response.status == 200 ? decode(response.body) : refusal_in(response);
        if (error == httplib::Error::SSLServerVerification || error == httplib::Error::SSLLoadingCerts)
            return Diagnostic{"E2506", "its certificate cannot be verified.",
                              "It must name the host in the URL, and be vouched for by --peer_ca_file."};
        return Diagnostic{no_answer,
                          error == httplib::Error::Read || error == httplib::Error::Write ? "its connection broke off."
                                                                                          : "it does not answer.",
                          "Start it, or check the network, its --listen, and whether it speaks TLS."};
    }

    Url url_;
    std::unique_ptr<httplib::ClientImpl> client_;
    std::optional<Diagnostic> obstacle_;
    EventLoop loop_{EventLoop::Time::real};
    Mailbox<std::pair<Message, Reader>> outbox_{loop_, [this](auto& letter) { letter.second(exchange(letter.first)); }};
    std::jthread thread_{[this] { loop_.run(); }};
};

}  // namespace

std::unique_ptr<Link> make_http_link(const std::string& url, Result<std::string> token, const ApiOptions& options) {
    return std::make_unique<HttpLink>(parse_url(url).value_or(Url{}), std::move(token), options);
}

}  // namespace weft::replica
