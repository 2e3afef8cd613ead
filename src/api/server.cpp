#include "api/server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>
#include <future>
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

constexpr Duration renewal_interval = 1s;
constexpr Duration longest_lookup = 2s;

// Returns a socket to listen on from now on, or none if there is to be no change.
using Renewal = std::function<FileDescriptor()>;

// One address. Each has its own places, so that a crowd on the network cannot lock the operator out.
class Listener {
public:
    Listener(FileDescriptor socket, Renewal renew, Gate gate, TlsSettings tls, Service& service, const Log& log)
        : socket_(std::move(socket)),
          renew_(std::move(renew)),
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
        for (Instant renewal_due; !stop.stop_requested();) {
            if (const Instant now = std::chrono::steady_clock::now(); now >= renewal_due) {
                renewal_due = now + renewal_interval;
                if (FileDescriptor renewed = renew_()) socket_ = std::move(renewed);
            }
            constexpr timespec until_renewal{renewal_interval / 1s, 0};
            const bool has_caller = await(true, &until_renewal);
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
    Renewal renew_;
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

// Tries for a TCP address until it has it: the name may not be known yet, or the port not free.
class TcpAttempts {
public:
    TcpAttempts(std::string address, bool token_is_clear, const Log& log)
        : address_(std::move(address)), token_is_clear_(token_is_clear), log_(log) {}

    // The port, or why there is none yet.
    std::future<Result<std::uint16_t>> first_outcome() { return first_.get_future(); }

    FileDescriptor next() {
        if (is_bound_) return {};
        auto bound = listen_on_tcp(address_);
        is_bound_ = static_cast<bool>(bound);
        if (is_bound_) warn_of(*bound);
        if (attempts_++ == 0)
            first_.set_value(bound ? Result<std::uint16_t>(local_address(bound->socket.get()).port) : bound.error());
        else if (is_bound_)
            log_.info("The API now listens on {}.", address_);
        return is_bound_ ? std::move(bound->socket) : FileDescriptor{};
    }

private:
    void warn_of(const TcpSocket& bound) const {
        const SocketAddress address = local_address(bound.socket.get());
        if (bound.address_is_absent)
            log_.report({"W8013", fmt::format("This host does not have the address {} yet.", address.host),
                         "The API answers there as soon as it does. If it never will, mend --listen and restart."});
        if (token_is_clear_ && !address.is_loopback())
            log_.report({"W8012", "The API's token crosses the network in clear text.",
                         "Give --tls_certificate, or listen on 127.0.0.1 only."});
    }

    std::string address_;
    bool token_is_clear_;
    const Log& log_;
    std::promise<Result<std::uint16_t>> first_;
    std::uint64_t attempts_ = 0;
    bool is_bound_ = false;
};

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
    SocketFile& file = parts_->files.emplace_back(path);
    auto socket = file.listen(group);
    // A name that is another program's is not taken when that one ends: clients would mistake this for it.
    if (!socket && !file.is_missing()) {
        parts_->files.pop_back();
        return socket.error();
    }
    const auto renew = [&file, path, group, &log = parts_->log] {
        if (!file.is_missing()) return FileDescriptor{};
        auto again = file.listen(group);
        if (!again) return FileDescriptor{};
        log.info("The API's socket {} was missing, and has been made.", path.string());
        return *std::move(again);
    };
    parts_->listeners.emplace_back(socket ? std::move(*socket) : FileDescriptor{}, renew, Gate{.is_local = true},
                                   nullptr, parts_->service, parts_->log);
    if (!socket) return socket.error();
    return Done{};
}

Result<std::uint16_t> Server::listen_on_network(const ApiOptions& options) {
    const auto token = options.token_file.empty() ? std::string() : read_token(options.token_file);
    if (!token) return token.error();
    const bool is_plain = options.certificate_file.empty() && options.private_key_file.empty();
    const auto tls = is_plain ? TlsSettings() : load_tls(options.certificate_file, options.private_key_file);
    if (!tls) return tls.error();

    const auto attempts = std::make_shared<TcpAttempts>(options.listen, is_plain && !token->empty(), parts_->log);
    auto first = attempts->first_outcome();
    parts_->listeners.emplace_back(
        FileDescriptor{}, [attempts] { return attempts->next(); },
        Gate{.token = *token, .host_names = host_names(options)}, *tls, parts_->service, parts_->log);
    if (first.wait_for(longest_lookup) == std::future_status::ready) return first.get();
    return Diagnostic{"W8014", fmt::format("The name in --listen {} is still being looked up.", options.listen),
                      "The API listens as soon as it is known. An IP address needs no name server."};
}

std::filesystem::path socket_path(const Config& config) {
    if (config.api.socket.empty()) return std::filesystem::path(config.cache_folder) / default_socket_file;
    return equal_ignoring_case(config.api.socket, "off") ? "" : config.api.socket;
}

}  // namespace weft::api
