// A whole subnet manager on one port: the manager, its services and its API, wired together. weftd, its dry run, the
// demo and the tests all run this one class. They differ in the loops, the transport and the storage that they give it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "api/server.hpp"
#include "daemon/threads.hpp"
#include "health/monitor.hpp"
#include "perf/history.hpp"
#include "perf/performance_manager.hpp"
#include "replica/replica.hpp"
#include "sa/administrator.hpp"
#include "sm/manager.hpp"

namespace weft {

class CacheFolder;
class DumpWriter;
class Reloader;
class Reloading;

// Destroy it with its loops at rest. Unless the manager was stopped first, that is like a kill.
class Daemon {
public:
    // Called on the manager's loop, after Manager::stop() or a single sweep.
    using Finished = std::function<void(bool succeeded)>;

    // A daemon that opens no file by itself. For `read_files`, see Manager::Outlets.
    Daemon(Loops loops, Transport& transport, Storage& storage, const std::shared_ptr<const Config>& config,
           const Log& log, Finished finished, std::function<void()> read_files = {}, replica::Setup peers = {});
    // One that keeps its state, events and counter history in the cache folder, reloads its files, and writes dumps.
    Daemon(Loops loops, Transport& transport, CacheFolder& cache, Reloader& reloader, Finished finished);
    ~Daemon();

    // Before start(): makes a service that works on `loop`. Its constructor takes a ServiceSetup, and then `arguments`.
    template <std::derived_from<Service> Kind, class... Arguments>
    Kind& add(EventLoop& loop, Arguments&&... arguments) {
        const ServiceSetup setup{loop, transport_, manager_, log_};
        services_.push_back(std::make_unique<Kind>(setup, std::forward<Arguments>(arguments)...));
        return static_cast<Kind&>(*services_.back());
    }

    // Fails if another manager holds the port.
    Result<Done> start();

    // What the API reads and steers. The caller may add what only a process has, such as its log's flags.
    [[nodiscard]] api::Sources api_sources(const store::EventLog& events);
    // Makes the API's server, which listens nowhere yet.
    api::Server& add_api(api::Sources sources) { return server_.emplace(std::move(sources)); }
    // The same, listening where the Config says. A failure is only logged: the fabric matters more than the API.
    void open_api(api::Sources sources, const Config& config);

    // These two are for any thread, in a daemon that has files.
    Result<api::Sources::Reloaded, Diagnostics> reload();
    void write_dumps();

    // For any thread. Takes the bytes of a peer's request, and calls back with those of the reply.
    void answer_peer(std::string_view request, bool is_confidential, std::function<void(Result<std::string>)> reply);

    Manager& manager() { return manager_; }
    sa::Administrator& administrator() { return *administrator_; }
    perf::PerformanceManager& counters() { return *counters_; }
    health::Monitor& health() { return *health_; }
    perf::History& history() { return history_; }

private:
    void dispatch(const Incoming& incoming);
    // A function that passes its argument on to this member function of every service.
    template <class Argument>
    std::function<void(Argument)> to_all(void (Service::*tell)(Argument));

    Transport& transport_;
    const Log& log_;
    perf::History history_;
    Peers no_peers_;
    std::unique_ptr<replica::Replica> replica_;  // null without peers
    // Before the manager, so that they outlive whatever it still holds of theirs.
    std::vector<std::unique_ptr<Service>> services_;
    sa::Administrator* administrator_ = nullptr;
    perf::PerformanceManager* counters_ = nullptr;
    health::Monitor* health_ = nullptr;
    DumpWriter* dumps_ = nullptr;  // null without files, as `reloading_` is
    Manager manager_;
    std::unique_ptr<Reloading> reloading_;
    std::optional<api::Server> server_;
};

}  // namespace weft
