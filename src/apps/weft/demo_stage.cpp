#include "apps/weft/demo_stage.hpp"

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
    config->timeout *= sweep_interval(topology).count();  // nothing answers while the story measures the routes
    config->performance.log_errors = false;               // a line in every sweep would bury the story
    config->performance.history_age = 1h;
    return config;
}

}  // namespace

DemoStage::DemoStage(const Topology& topology, PortRef seat)
    : log([this](Severity severity, std::string_view line) {
          if (severity == Severity::debug) return;
          events.add(severity, line);
          fmt::print("weftd: {}\n", line);
          std::fflush(stdout);
      }),
      fabric(loop, topology),
      traffic(loop, fabric, Duration(sweep_interval(topology)) / traffic_ticks_in_a_sweep),
      transport(fabric.open_port(seat)),
      daemon(threads.loops(), *transport, storage, demo_config(topology), log, [](bool) {}) {
    server_.emplace(
        api::Sources{daemon.manager(), daemon.administrator(), daemon.counters(), daemon.history(), events, log});
}

DemoStage::~DemoStage() {
    server_.reset();
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

Result<std::string> DemoStage::serve_page(const std::string& address_and_port) {
    const auto port = server_->listen_on_network({.listen = address_and_port});
    if (!port) return port.error();
    return fmt::format("http://{}:{}/", address_and_port.substr(0, address_and_port.rfind(':')), *port);
}

Result<std::filesystem::path> DemoStage::serve_commands() {
    std::string name = std::filesystem::temp_directory_path() / "weft-demo-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
        return Diagnostic{"E8901", fmt::format("cannot make {}: {}", name, std::generic_category().message(errno)),
                          "Set TMPDIR to a folder that you may write."};
    folder_ = name;
    const std::filesystem::path socket = folder_ / "weft.sock";
    if (const auto listening = server_->listen_on_socket(socket); !listening) return listening.error();
    return socket;
}

void DemoStage::stop_at_signal() {
    sigemptyset(&signals_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, number);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    signal_poll_.start_after({});
}

void DemoStage::look_for_signal() {
    if (const timespec at_once{}; ::sigtimedwait(&signals_, nullptr, &at_once) < 0) {
        signal_poll_.start_after(100ms);
        return;
    }
    // A second signal need not wait for a routing to end.
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    threads.stop();
}

}  // namespace weft::cli
