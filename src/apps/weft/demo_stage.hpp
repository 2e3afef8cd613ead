// The real daemon, on its real threads, with a simulated fabric in place of an adapter.
#pragma once

#include <csignal>
#include <filesystem>
#include <optional>

#include "api/event_log.hpp"
#include "api/server.hpp"
#include "daemon/daemon.hpp"
#include "sim/traffic.hpp"

namespace weft::cli {

// Make it before any other thread exists. All but the daemon's other threads and the server's run on `loop`.
class DemoStage {
public:
    DemoStage(const Topology& topology, PortRef seat);
    DemoStage(const DemoStage&) = delete;
    DemoStage& operator=(const DemoStage&) = delete;
    ~DemoStage();

    // Returns the page's address.
    Result<std::string> serve_page(const std::string& address_and_port);
    // Returns the socket, which is in a new folder that goes with the stage.
    Result<std::filesystem::path> serve_commands();
    // From now on SIGINT, SIGTERM and SIGHUP stop the threads. Call it before either of the above.
    void stop_at_signal();

    Threads threads;
    EventLoop& loop = threads.loops().manager;
    api::EventLog events;
    Log log;
    sim::Fabric fabric;
    sim::Traffic traffic;
    Storage storage;
    std::unique_ptr<Transport> transport;
    Daemon daemon;

private:
    void look_for_signal();

    std::optional<api::Server> server_;
    std::filesystem::path folder_;
    sigset_t signals_{};
    Timer signal_poll_{loop, [this] { look_for_signal(); }};
};

}  // namespace weft::cli
