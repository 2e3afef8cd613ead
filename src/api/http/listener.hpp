// Serves HTTP at one address. libmicrohttpd accepts the clients, speaks TLS and gives each a thread. Its timeout starts
// anew with every byte, so one more thread here cuts off clients that are slow in total, or in the way of others.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "api/http/exchange.hpp"
#include "api/http/tls.hpp"
#include "base/file_descriptor.hpp"

struct MHD_Daemon;

namespace weft::api {

class Listener {
public:
    // Called every second. Returns a listening socket to serve from now on, or none if there is no change.
    using Renewal = std::function<FileDescriptor()>;

    // `socket` may be none, until `renew` has one.
    Listener(FileDescriptor socket, Renewal renew, Site site, std::optional<TlsIdentity> tls = {});

private:
    struct Client {
        Client(int socket, const ClientLimits& limits) : connection(socket, limits) {}

        Connection connection;
        std::optional<Exchange> exchange;  // the request under way
    };

    static Client& client_of(MHD_Connection* http);
    void run(const std::stop_token& stop);
    void serve_socket();
    void watch_clients();
    bool cut_stalled(std::size_t spared, bool only_with_turns);
    void thin_out_crowd_from(const std::string& address);
    Client& add_client(MHD_Connection& http);
    void remove_client(const Client& client);

    FileDescriptor socket_;
    const Renewal renew_;
    OpenSite site_;
    const std::optional<TlsIdentity> tls_;

    std::mutex mutex_;           // guards the next three
    std::list<Client> clients_;  // the oldest first
    bool has_first_client_ = false;
    Instant crowded_until_;  // stalled clients have lately filled the server
    std::condition_variable_any wake_;

    // One for each socket: after a renewal, the earlier one may still have clients.
    std::list<std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)>> servers_;
    std::jthread thread_;
};

}  // namespace weft::api
