// Serves HTTP at one address. libmicrohttpd accepts the clients, speaks TLS and gives each a thread. Its timeout starts
// anew with every byte, so one more thread here cuts off clients that are slow in total.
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
    void run(const std::stop_token& stop);
    void serve_socket();
    void watch_clients();
    Exchange& add_client(MHD_Connection& connection);
    void remove_client(const Exchange& client);

    FileDescriptor socket_;
    const Renewal renew_;
    const Site site_;
    const std::optional<TlsIdentity> tls_;
    std::atomic<unsigned> followers_ = 0;

    std::mutex mutex_;  // guards the next two
    std::list<Exchange> clients_;
    bool clients_changed_ = false;
    std::condition_variable_any wake_;

    // One for each socket: after a renewal, the earlier one may still have clients.
    std::list<std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)>> servers_;
    std::jthread thread_;
};

}  // namespace weft::api
