#include "api/server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <list>
#include <thread>

#include "api/http/protocol.hpp"
#include "api/http/sockets.hpp"
#include "api/socket_name.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace weft::api {
namespace {

constexpr std::size_t places = 32;
// When all places are taken, a client that has kept us waiting this long loses its own.
constexpr Duration patience_when_full = 250ms;
constexpr int niceness = 10;

// One address. Each has its own places, so that a crowd on the network cannot lock the operator out.
class Listener {
public:
    Listener(FileDescriptor socket, Gate gate, TlsSettings tls, Service& service, const Log& log)
        : socket_(std::move(socket)),
          gate_(std::move(gate)),
          tls_(std::move(tls)),
          service_(service),
          log_(log),
          thread_([this](const std::stop_token& stop) { run(stop); }) {}

private:
    struct Visit {
        Visit(FileDescriptor socket, const TlsSettings& tls) : connection(std::move(socket), tls) {}

        Connection connection;
        std::atomic<bool> is_over = false;
        std::jthread thread;
    };

    void run(const std::stop_token& stop) {
        // The requests' threads inherit both.
        ::setpriority(PRIO_PROCESS, ::gettid(), niceness);
        sigset_t broken_pipe;
        sigemptyset(&broken_pipe);
        sigaddset(&broken_pipe, SIGPIPE);
        pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

        const std::stop_callback on_stop(stop, [this] { ring(); });
        while (!stop.stop_requested()) {
            const bool has_caller = await(true, nullptr);
            visits_.remove_if([](const Visit& visit) { return visit.is_over.load(); });
            constexpr timespec pause{0, 20'000'000};
            if (has_caller && !admit()) await(false, &pause);
        }
        // What is being answered may be the very order that stops the daemon's work, so it gets a moment.
        for (const Instant end = std::chrono::steady_clock::now() + 500ms;
             !visits_.empty() && std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(2ms))
            visits_.remove_if([](const Visit& visit) { return visit.is_over.load(); });
        for (const Visit& visit : visits_) visit.connection.cut();
        visits_.clear();
    }

    // Until the bell rings, or if so wished a client calls. Returns whether one does.
    bool await(bool callers_too, const timespec* limit) const {
        std::array<pollfd, 2> watched{{{bell_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}}};
        ::ppoll(watched.data(), callers_too ? 2 : 1, limit, nullptr);
        if (eventfd_t rings = 0; watched[0].revents != 0) ::eventfd_read(bell_.get(), &rings);
        return watched[1].revents != 0;
    }

    void ring() const { ::eventfd_write(bell_.get(), 1); }

    // False if the caller must wait.
    bool admit() {
        if (visits_.size() >= places) {
            const auto stall = [](const Visit& visit) { return visit.connection.stalled_for(); };
            if (const auto slowest = std::ranges::max_element(visits_, {}, stall); stall(*slowest) > patience_when_full)
                slowest->connection.cut();
            return false;
        }
        FileDescriptor client(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        if (!client) return false;
        constexpr int yes = 1;
        if (!gate_.is_local) ::setsockopt(client.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
        Visit& visit = visits_.emplace_back(std::move(client), tls_);
        try {
            visit.thread = std::jthread([this, &visit] { serve(visit); });
            return true;
        } catch (const std::system_error&) {
            visits_.pop_back();
            return false;
        }
    }

    void serve(Visit& visit) {
        try {
            serve_request(visit.connection, gate_, service_, followers_);
        } catch (const std::exception& error) {
            log_.report({"E8011", fmt::format("An answer of the API broke off: {}.", error.what()),
                         "The fabric is not affected. This is a fault in Weft; please report it."});
        }
        visit.is_over = true;
        ring();
    }

    FileDescriptor socket_;
    FileDescriptor bell_{::eventfd(0, EFD_CLOEXEC)};
    Gate gate_;
    TlsSettings tls_;
    Service& service_;
    const Log& log_;
    std::atomic<unsigned> followers_ = 0;
    std::list<Visit> visits_;
    std::jthread thread_;
};

std::vector<std::string> host_names(const ApiOptions& options) {
    std::array<char, HOST_NAME_MAX + 1> own{};
    ::gethostname(own.data(), own.size() - 1);
    const std::string full = own.data();
    std::vector<std::string> names{"localhost", full, full.substr(0, full.find('.')),
                                   options.listen.substr(0, options.listen.rfind(':'))};
    for (const std::string_view name : words(options.host_names, ", ")) names.emplace_back(name);
    return names;
}

}  // namespace

class Server::Parts {
public:
    explicit Parts(Sources sources) : log(sources.log), service(std::move(sources)) {}

    const Log& log;
    Service service;
    std::list<SocketFile> files;
    std::list<Listener> listeners;
};

Server::Server(Sources sources) : parts_(std::make_unique<Parts>(std::move(sources))) {}

Server::~Server() { parts_->service.close(); }

Result<Done> Server::listen_on_socket(const std::filesystem::path& path, const std::string& group) {
    auto socket = parts_->files.emplace_back(path).listen(group);
    if (!socket) {
        parts_->files.pop_back();
        return socket.error();
    }
    parts_->listeners.emplace_back(*std::move(socket), Gate{.is_local = true}, nullptr, parts_->service, parts_->log);
    return Done{};
}

Result<std::uint16_t> Server::listen_on_network(const ApiOptions& options) {
    const auto token = options.token_file.empty() ? std::string() : read_token(options.token_file);
    if (!token) return token.error();
    const bool is_plain = options.certificate_file.empty() && options.private_key_file.empty();
    const auto tls = is_plain ? TlsSettings() : load_tls(options.certificate_file, options.private_key_file);
    if (!tls) return tls.error();
    auto socket = listen_on_tcp(options.listen);
    if (!socket) return socket.error();

    const SocketAddress address = local_address(socket->get());
    if (is_plain && !token->empty() && !address.is_loopback())
        parts_->log.report({"W8012", "The API's token crosses the network in clear text.",
                            "Give --tls_certificate, or listen on 127.0.0.1 only."});
    parts_->listeners.emplace_back(*std::move(socket), Gate{.token = *token, .host_names = host_names(options)}, *tls,
                                   parts_->service, parts_->log);
    return address.port;
}

std::filesystem::path socket_path(const Config& config) {
    if (config.api.socket.empty()) return std::filesystem::path(config.cache_folder) / default_socket_file;
    return equal_ignoring_case(config.api.socket, "off") ? "" : config.api.socket;
}

}  // namespace weft::api
