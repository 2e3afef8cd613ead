#include "daemon/daemon.hpp"

#include <thread>
#include <vector>

namespace weft {
namespace {

Diagnostics reasons_against(const OrderOutcome& outcome) {
    if (outcome) return {};
    return outcome.left.empty() ? Diagnostics{outcome.error()} : outcome.left;
}

}  // namespace

Daemon::Daemon(Loops loops, Transport& transport, Storage& storage, std::shared_ptr<const Config> config,
               const Log& log, std::function<void(bool)> finished, std::function<void()> read_files)
    : transport_(transport),
      administrator_(
          loops.administration, transport, log, [this](Demand demand) { manager_.demand(demand); },
          storage.registrations()),
      history_(loops.disk, log),
      counters_(
          loops.counters, transport, config->performance, log,
          {.swept =
               [this](std::shared_ptr<const perf::Report> report, const PerformanceOptions& options) {
                   history_.record(std::move(report), options,
                                   std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()));
               },
           .order_drain =
               [this](Drain cable, const auto& done) {
                   manager_.order_drain(cable, [done](const OrderOutcome& outcome) { done(reasons_against(outcome)); });
               }}),
      manager_(loops.manager, loops.planning, transport, storage, std::move(config), log,
               {.publish =
                    [this](std::shared_ptr<const Snapshot> snapshot) {
                        if (watcher_) watcher_(snapshot);
                        counters_.publish(snapshot);
                        administrator_.publish(std::move(snapshot));
                    },
                .forward = [this](const wire::Notice& notice) { administrator_.forward(notice); },
                .finished = std::move(finished),
                .busy = [this](bool busy) { counters_.yield(busy); },
                .read_files = std::move(read_files)}) {}

Daemon::~Daemon() { transport_.stop(); }

Result<Done> Daemon::start() {
    // Setting IsSM draws traps and queries at once, so the receiver comes first.
    transport_.start([this](const Incoming& incoming) { dispatch(incoming); });
    auto announced = transport_.set_is_sm(true);
    if (announced) manager_.start();
    return announced;
}

void Daemon::dispatch(const Incoming& incoming) {
    if (incoming.bytes.size() < wire::mad_header_size) return;
    switch (wire::decode<wire::MadHeader>(incoming.bytes).mad_class) {
        case wire::MadClass::directed_route:
        case wire::MadClass::lid_routed: manager_.receive(incoming); break;
        case wire::MadClass::administration: administrator_.receive(incoming); break;
        case wire::MadClass::performance: counters_.receive(incoming); break;
        default: break;
    }
}

void Threads::run() {
    const std::array others{&planning_, &administration_, &counters_, &disk_};
    std::vector<std::jthread> threads;
    threads.reserve(others.size());
    for (EventLoop* loop : others) threads.emplace_back([loop] { loop->run(); });
    manager_.run();
    for (EventLoop* loop : others) loop->stop();
}

}  // namespace weft
