#include "api/http/listener.hpp"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <sys/resource.h>

#include <csignal>

#include "api/http/sockets.hpp"

namespace weft::api {
namespace {

constexpr int niceness = 10;
constexpr Duration renewal_interval = 1s;
constexpr Duration watch_interval = 50ms;
// An answer under way may be to the very order that stops the daemon.
constexpr Duration time_to_finish = 500ms;

// The library waits with select(), since ibsim's preloaded library takes over poll(). With ITC it leaves clients beyond
// the limit in the socket's backlog, where it would otherwise close them.
constexpr unsigned threading = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC;

Exchange& exchange_of(MHD_Connection* connection) {
    return *static_cast<Exchange*>(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
}

void* on_target(void* /*unused*/, const char* target, MHD_Connection* connection) {
    exchange_of(connection).take_target(target != nullptr ? target : "");
    return nullptr;
}

MHD_Result on_request(void* /*unused*/, MHD_Connection* connection, const char* /*path*/, const char* method,
                      const char* /*version*/, const char* piece, std::size_t* size, void** /*state*/) {
    return exchange_of(connection).take(method, {piece, std::exchange(*size, 0)}) ? MHD_YES : MHD_NO;
}

}  // namespace

Listener::Listener(FileDescriptor socket, Renewal renew, Site site, std::optional<TlsIdentity> tls)
    : socket_(std::move(socket)),
      renew_(std::move(renew)),
      site_(std::move(site)),
      tls_(std::move(tls)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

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
                       [this] { return std::exchange(clients_changed_, false); });
    }
    std::unique_lock lock(mutex_);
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
            static_cast<Listener*>(self)->remove_client(*static_cast<Exchange*>(*context));
    };
    // The library closes its socket, so it gets a copy. Without TLS, the list of options ends early.
    const int copy = ::fcntl(socket_.get(), F_DUPFD_CLOEXEC, 0);
    // clang-format off
    MHD_Daemon* server = copy < 0 ? nullptr : MHD_start_daemon(
        threading | (tls_ ? MHD_USE_TLS : MHD_NO_FLAG), 0, nullptr, nullptr, on_request, nullptr,
        MHD_OPTION_LISTEN_SOCKET, copy,
        MHD_OPTION_CONNECTION_LIMIT, site_.limits.clients,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, 2 * site_.limits.header_bytes,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, nullptr,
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

void Listener::watch_clients() {
    for (Exchange& client : clients_) client.watch();
    if (clients_.size() < site_.limits.clients || !is_ready(socket_.get(), POLLIN)) return;
    // The server is full, and a new client waits.
    const Exchange& slowest = *std::ranges::max_element(clients_, {}, &Exchange::stall);
    if (slowest.stall() > site_.limits.stall_when_full) slowest.cut();
}

Exchange& Listener::add_client(MHD_Connection& connection) {
    const std::scoped_lock lock(mutex_);
    clients_changed_ = true;
    wake_.notify_one();
    return clients_.emplace_back(connection, site_, followers_);
}

void Listener::remove_client(const Exchange& client) {
    const std::scoped_lock lock(mutex_);
    clients_.remove_if([&](const Exchange& each) { return &each == &client; });
    wake_.notify_one();
}

}  // namespace weft::api
