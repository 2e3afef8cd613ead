#include "api/http/listener.hpp"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "api/http/sockets.hpp"

namespace weft::api {
namespace {

constexpr int niceness = 10;
constexpr Duration renewal_interval = 1s;
constexpr Duration watch_interval = 50ms;
// An answer under way may be to the very order that stops the daemon.
constexpr Duration time_to_finish = 500ms;
constexpr Duration crowding_remembered = 10s;

// The library waits with select(), since ibsim's preloaded library takes over poll(). With ITC it leaves clients beyond
// the limit in the socket's backlog, where it would otherwise close them.
constexpr unsigned threading = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;

}  // namespace

Listener::Listener(FileDescriptor socket, Renewal renew, Site site, std::optional<TlsIdentity> tls)
    : socket_(std::move(socket)),
      renew_(std::move(renew)),
      site_(std::move(site)),
      tls_(std::move(tls)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Listener::Client& Listener::client_of(MHD_Connection* http) {
    return *static_cast<Client*>(MHD_get_connection_info(http, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
}

void Listener::run(const std::stop_token& stop) {
    // The library's threads are started from this one, and inherit its priority and its signal mask.
    ::setpriority(PRIO_PROCESS, ::gettid(), niceness);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    if (socket_) serve_socket();
    for (Instant renewal_due; !stop.stop_requested();) {
        if (const Instant now = std::chrono::steady_clock::now(); now >= renewal_due) {
            renewal_due = now + renewal_interval;
            if (FileDescriptor renewed = renew_()) {
                socket_ = std::move(renewed);
                serve_socket();
            }
        }
        std::unique_lock lock(mutex_);
        watch_clients();
        wake_.wait_for(lock, stop, clients_.empty() ? renewal_interval : watch_interval,
                       [this] { return std::exchange(has_first_client_, false); });
    }
    std::unique_lock lock(mutex_);
    for (Client& client : clients_)
        if (client.connection.is_in(Connection::Phase::idle)) client.connection.cut();
    wake_.wait_for(lock, time_to_finish, [this] { return clients_.empty(); });
    lock.unlock();
    servers_.clear();
}

void Listener::serve_socket() {
    servers_.remove_if([](const auto& earlier) {
        return MHD_get_daemon_info(earlier.get(), MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections == 0;
    });
    const MHD_NotifyConnectionCallback on_connection = [](void* self, MHD_Connection* connection, void** context,
                                                          MHD_ConnectionNotificationCode event) {
        if (event == MHD_CONNECTION_NOTIFY_STARTED)
            *context = &static_cast<Listener*>(self)->add_client(*connection);
        else
            static_cast<Listener*>(self)->remove_client(*static_cast<Client*>(*context));
    };
    const auto on_target = +[](void* self, const char* target, MHD_Connection* http) -> void* {
        Client& client = client_of(http);
        client.exchange.emplace(*http, client.connection, static_cast<Listener*>(self)->site_,
                                target != nullptr ? target : "");
        return nullptr;
    };
    const MHD_AccessHandlerCallback on_request = [](void*, MHD_Connection* http, const char* /*path*/,
                                                    const char* method, const char* /*version*/, const char* piece,
                                                    std::size_t* size, void**) {
        return client_of(http).exchange->take(method, {piece, std::exchange(*size, 0)}) ? MHD_YES : MHD_NO;
    };
    const MHD_RequestCompletedCallback on_end = [](void*, MHD_Connection* http, void**,
                                                   MHD_RequestTerminationCode how) {
        std::optional<Exchange>& exchange = client_of(http).exchange;
        if (exchange && how == MHD_REQUEST_TERMINATED_COMPLETED_OK) exchange->finish();
        exchange.reset();
    };
    // The library closes its socket, so it gets a copy. Without TLS, the list of options ends early.
    const int copy = ::fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0);
    // clang-format off
    MHD_Daemon* server = copy < 0 ? nullptr : MHD_start_daemon(
        threading | (tls_ ? MHD_USE_TLS : MHD_NO_FLAG), 0, nullptr, nullptr, on_request, nullptr,
        MHD_OPTION_LISTEN_SOCKET, copy,
        MHD_OPTION_CONNECTION_LIMIT, site_.limits.connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, 2 * site_.limits.header_bytes,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, this,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, nullptr,
        tls_ ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1",
        MHD_OPTION_HTTPS_MEM_CERT, tls_ ? tls_->certificate.c_str() : nullptr,
        MHD_OPTION_HTTPS_MEM_KEY, tls_ ? tls_->key.c_str() : nullptr,
        MHD_OPTION_END);
    // clang-format on
    if (server != nullptr) {
        servers_.emplace_back(server, MHD_stop_daemon);
        return;
    }
    ::shutdown(socket_.get(), SHUT_RDWR);  // so that clients are refused, and do not wait
    site_.log.report({"E8019", "The API's HTTP server cannot start.",
                      "The fabric is managed all the same. Check the limits on threads and open files, and restart."});
}

// A few stalled clients are spared, since they keep nobody out: when many come at once, some are slow by mischance.
void Listener::watch_clients() {
    for (Client& client : clients_) client.connection.watch();
    const ClientLimits& limits = site_.limits;
    if (site_.turns.queue().length > 0) cut_stalled(limits.turns / 4, true);
    const bool keeps_one_out = clients_.size() >= limits.connections && is_ready(socket_.get(), POLLIN);
    if (keeps_one_out && cut_stalled(limits.connections / 8, false))
        crowded_until_ = std::chrono::steady_clock::now() + crowding_remembered;
}

// Strangers go first, then idle clients, and of each kind the slowest. Returns whether any was cut off.
bool Listener::cut_stalled(std::size_t spared, bool only_with_turns) {
    std::multimap<std::tuple<bool, bool, Duration>, Connection*> stalled;
    for (Client& client : clients_) {
        Connection& each = client.connection;
        if (const Duration stall = each.stall();
            stall > site_.limits.stall_when_full && (each.has_turn || !only_with_turns))
            stalled.emplace(std::tuple(!each.is_trusted, each.is_in(Connection::Phase::idle), stall), &each);
    }
    for (std::size_t rank = 0; const auto& [blame, connection] : stalled)
        if (++rank > spared) connection->cut();
    return stalled.size() > spared;
}

// If each of thousands of silent strangers had its time to stall, a client behind them in the backlog would wait for
// seconds. So once an address has half the connections, each new one from there displaces its oldest.
void Listener::thin_out_crowd_from(const std::string& address) {
    std::vector<Connection*> crowd;
    for (Client& client : clients_)
        if (Connection& each = client.connection;
            each.address == address && !each.is_trusted && each.is_in(Connection::Phase::asking))
            crowd.push_back(&each);
    if (crowd.size() <= site_.limits.connections / 2) return;
    const auto silent = std::ranges::find_if(crowd, [](Connection* each) { return !is_ready(each->socket, POLLIN); });
    if (silent == crowd.end()) return;
    (*silent)->cut();
    crowded_until_ = std::chrono::steady_clock::now() + crowding_remembered;
}

Listener::Client& Listener::add_client(MHD_Connection& http) {
    const int socket = MHD_get_connection_info(&http, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const std::scoped_lock lock(mutex_);
    if (clients_.empty()) {
        has_first_client_ = true;
        wake_.notify_one();
    }
    if (std::chrono::steady_clock::now() < crowded_until_) thin_out_crowd_from(peer_address(socket));
    return clients_.emplace_back(socket, site_.limits);
}

void Listener::remove_client(const Client& client) {
    const std::scoped_lock lock(mutex_);
    clients_.remove_if([&](const Client& each) { return &each == &client; });
    if (clients_.empty()) wake_.notify_one();
}

}  // namespace weft::api
