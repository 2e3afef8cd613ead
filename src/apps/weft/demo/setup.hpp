// The real daemon, on its real threads, with a simulated fabric in place of an adapter.
#pragma once

#include <csignal>
#include <filesystem>

#include "daemon/daemon.hpp"
#include "sim/traffic.hpp"
#include "store/event_log.hpp"

namespace weft::cli {

// Make it before any other thread exists. The simulator and the manager both run on `loop`.
class DemoSetup {
public:
    DemoSetup(const Topology& topology, PortRef manager_port);

    // Returns the page's address.
    Result<std::string> serve_page(const ApiOptions& options);
    // After serve_page(). Returns the socket, which is in a temporary folder.
    Result<std::filesystem::path> serve_commands();
    // From now on SIGINT, SIGTERM and SIGHUP stop the threads. Call it before either of the above.
    void stop_at_signal();

    // It is declared first, so that the API has closed its socket before this is removed.
    struct TemporaryFolder {
        ~TemporaryFolder();
        std::filesystem::path path;
    } folder;
    Threads threads;
    EventLoop& loop = threads.loops().manager;
    store::EventLog events;
    Log log;
    sim::Fabric fabric;
    sim::Traffic traffic;
    Storage storage;
    std::unique_ptr<Transport> transport;
    Daemon daemon;

private:
    void look_for_signal();

    api::Server* server_ = nullptr;
    sigset_t signals_{};
    Timer signal_poll_{loop, [this] { look_for_signal(); }};
};

}  // namespace weft::cli
