#include "apps/weft/demo/setup.hpp"

#include <cstdio>
#include <cstdlib>

namespace weft::cli {
namespace {

constexpr std::size_t nodes_swept_in_a_second = 1000;
constexpr int traffic_ticks_in_a_sweep = 20;

// The simulator shares the manager's thread, so a large fabric is read less often.
std::chrono::seconds sweep_interval(const Topology& topology) {
    return std::chrono::seconds(1 + (topology.nodes().size() / nodes_swept_in_a_second));
}

std::shared_ptr<const Config> demo_config(const Topology& topology) {
    auto config = std::make_shared<Config>();
    config->performance.enabled = true;
    config->performance.interval = sweep_interval(topology);
    config->timeout *= sweep_interval(topology).count();  // nothing answers while the demo measures the routes
    config->performance.log_errors = false;               // a line in every sweep would bury the demo's own
    config->performance.history_age = 1h;
    return config;
}

}  // namespace

DemoSetup::DemoSetup(const Topology& topology, PortRef manager_port)
    : log(
          [](Severity severity, std::string_view line) {
              if (severity == Severity::debug) return;
              fmt::print("weftd: {}\n", line);
              std::fflush(stdout);
          },
          [this](Severity severity, std::string_view line, const Mentions& about) {
              events.add(severity, line, about);
          }),
      fabric(loop, topology),
      traffic(loop, fabric, Duration(sweep_interval(topology)) / traffic_ticks_in_a_sweep),
      transport(fabric.open_port(manager_port)),
      daemon(threads.loops(), *transport, storage, demo_config(topology), log, [](bool) {}) {}

DemoSetup::TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    if (!path.empty()) std::filesystem::remove_all(path, ignored);
}

Result<std::string> DemoSetup::serve_page(const ApiOptions& options) {
    server_ = &daemon.add_api(daemon.api_sources(events));
    const auto port = server_->listen_on_network(options);
    if (!port) return port.error();
    return fmt::format("http://{}:{}/", options.listen.substr(0, options.listen.rfind(':')), *port);
}

Result<std::filesystem::path> DemoSetup::serve_commands() {
    std::string name = std::filesystem::temp_directory_path() / "weft-demo-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
        return Diagnostic{"E8901", fmt::format("cannot make {}: {}", name, std::generic_category().message(errno)),
                          "Set TMPDIR to a folder that you may write."};
    folder.path = name;
    const std::filesystem::path socket = folder.path / "weft.sock";
    if (const auto listening = server_->listen_on_socket(socket); !listening) return listening.error();
    return socket;
}

void DemoSetup::stop_at_signal() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    signal_poll_.start_after({});
}

void DemoSetup::look_for_signal() {
    if (const timespec at_once{}; ::sigtimedwait(&signals_, nullptr, &at_once) < 0) {
        signal_poll_.start_after(100ms);
        return;
    }
    // A second signal need not wait for a routing to end.
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    threads.stop();
}

}  // namespace weft::cli
