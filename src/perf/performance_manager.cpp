#include "perf/performance_manager.hpp"

#include <mutex>

#include "base/mailbox.hpp"
#include "base/text.hpp"
#include "perf/alerts/auto_drain.hpp"
#include "perf/sweep/sweeper.hpp"

namespace weft::perf {
namespace {

// A sweep pauses while the manager is busy. But a fabric that never comes to rest needs its counters most, so after
// this long the sweep goes on with a small window.
constexpr Duration longest_yield = 10s;
constexpr unsigned window_when_busy = 4;
// Together with the manager's SMPs, this stays within what ibsim can hold.
constexpr unsigned widest_window = 64;
constexpr Duration absent_for_good = 24h;
constexpr std::size_t most_waiting_replies = 1024;

}  // namespace

class PerformanceManager::Parts {
public:
    Parts(const ServiceSetup& setup, const PerformanceOptions& options, OnSweep swept, WallClock clock)
        : loop_(setup.loop),
          log_(setup.log),
          swept_(std::move(swept)),
          configured_(options),
          options_(options),
          engine_(loop_, setup.transport, pacing_, {.window = 0}),
          auto_drain_(setup, std::move(clock)),
          next_sweep_(loop_, [this] { schedule(); }),
          end_of_yield_(loop_, [this] { set_window(); }),
          commands(loop_, [](const std::function<void()>& command) { command(); }),
          replies(
              loop_, [this](const ReceivedMad& reply) { engine_.receive(reply.received(), reply.timed_out); },
              most_waiting_replies) {
        update_report();
    }

    std::shared_ptr<const Report> report() const {
        const std::scoped_lock lock(mutex_);
        return report_;
    }

    // Makes a change on the loop's thread, and calls `done` once the report shows it.
    void command(std::function<void()> change, Completion done) {
        commands.post([this, apply = std::move(change), tell = std::move(done)] {
            apply();
            update_report();
            schedule();
            if (tell) tell(true);
        });
    }

    void ask_for_sweep(Completion done) {
        if (!options_.enabled || !snapshot_) return done(false);
        awaiting_next_.push_back(std::move(done));
        schedule();
    }

    void enable(bool enabled) {
        if (std::exchange(options_.enabled, enabled) && !enabled) halt();
    }
    void set_interval(std::chrono::seconds interval) { options_.interval = interval; }
    void clear_totals() { totals_.clear_totals(loop_.now()); }

    void clear_ports(const std::vector<PortKey>& ports,
                     const std::function<void(std::optional<std::vector<PortKey>>)>& done) {
        if (!options_.enabled || !snapshot_) return done(std::nullopt);
        for (const PortKey port : ports) totals_.ask_to_clear(port);
        ask_for_sweep([this, ports, done](bool) {
            std::vector<PortKey> missed = ports;
            std::erase_if(missed, [this](PortKey port) { return totals_.end_asking_to_clear(port, loop_.now()); });
            update_report();
            done(std::move(missed));
        });
    }

    void forget_agents() { sweeper_.forget_agents(); }

    void forget_absent_nodes() {
        // A running sweep relies on the totals of the nodes that it is reading, so it must start again.
        if (!sweep_.done()) interrupt();
        totals_.forget_if([this](Guid guid, Instant) { return !is_present(guid); });
    }

    void follow(std::shared_ptr<const Snapshot> snapshot) {
        if (snapshot_ && (!snapshot || snapshot->term != snapshot_->term)) halt();
        if (!snapshot) yield(false);
        snapshot_ = snapshot;
        sweeper_.follow(std::move(snapshot));
        if (snapshot_ && snapshot_->config->performance != configured_) adopt(snapshot_->config->performance);
        schedule();
    }

    void yield(bool busy) {
        if (busy == busy_since_.has_value()) return;
        if (busy) {
            busy_since_ = loop_.now();
            end_of_yield_.start_after(longest_yield);
        } else {
            yielded_ += loop_.now() - std::max(*busy_since_, began_.value_or(Instant{}));
            busy_since_.reset();
            end_of_yield_.cancel();
        }
        set_window();
    }

private:
    // What an operator has set at run time stays, unless the files change that very option.
    void adopt(const PerformanceOptions& latest) {
        PerformanceOptions next = latest;
        if (latest.interval == configured_.interval) next.interval = options_.interval;
        if (latest.enabled == configured_.enabled) next.enabled = options_.enabled;
        if (latest.ask_capabilities != configured_.ask_capabilities ||
            latest.follow_redirections != configured_.follow_redirections)
            forget_agents();
        enable(next.enabled);
        configured_ = latest;
        options_ = next;
        update_report();
    }

    [[nodiscard]] bool is_present(Guid guid) const {
        const NodeId node = snapshot_ ? snapshot_->topology->find_node(guid) : NodeId{};
        return node && std::ranges::any_of((*snapshot_->topology)[node].ports,
                                           [](const Port& port) { return bool{port.peer}; });
    }

    [[nodiscard]] bool is_yielding() const { return end_of_yield_.running(); }

    void set_window() {
        if (!snapshot_ || !options_.enabled) return;
        const unsigned most = is_yielding() ? 0 : busy_since_ ? window_when_busy : widest_window;
        const Config& config = *snapshot_->config;
        engine_.adjust({std::min(most, options_.window), options_.device_window, config.timeout, config.retries});
        engine_.send_what_fits();
        next_sweep_.start_after({});
    }

    void schedule() {
        if (!options_.enabled || !snapshot_ || !sweep_.done() || is_yielding()) return;
        const Instant due = began_ && awaiting_next_.empty() ? *began_ + options_.interval : loop_.now();
        if (due > loop_.now()) return next_sweep_.start_at(due);
        if (takes_queries(*snapshot_, snapshot_->own_port))
            sweep_ = sweep();
        else
            tell(awaiting_next_, false);
    }

    Task<> sweep() {
        began_ = loop_.now();
        yielded_ = {};
        awaiting_this_ = std::exchange(awaiting_next_, {});
        const std::uint64_t sent = engine_.counters().sent, timeouts = engine_.counters().timeouts;
        set_window();
        last_sweep_ = co_await sweeper_.sweep();

        const Instant now = loop_.now();
        last_sweep_.finished = now;
        last_sweep_.duration = now - *began_;
        last_sweep_.yielded = yielded_ + (busy_since_ ? now - std::max(*busy_since_, *began_) : Duration{});
        last_sweep_.packets = engine_.counters().sent - sent;
        last_sweep_.timeouts = engine_.counters().timeouts - timeouts;
        conclude();
    }

    void conclude() {
        ++sweeps_;
        totals_.close_sweep(loop_.now());
        if (options_.forget_absent_nodes)
            totals_.forget_if(
                [this](Guid guid, Instant seen) { return loop_.now() - seen > absent_for_good && !is_present(guid); });
        const auto latest = update_report();
        log_summary();
        auto_drain_.drain_one_of(*snapshot_->topology, warnings_.sweep(*snapshot_, *latest), options_.most_drained);
        if (swept_) swept_(latest, options_);
        tell(awaiting_this_, true);
        next_sweep_.start_after({});
    }

    void log_summary() const {
        const SweepStatistics& sweep = last_sweep_;
        const std::uint64_t unread = sweep.silent + sweep.refused;
        const std::string line = fmt::format("Counter sweep: {}, {}, {}{}.", counted(sweep.ports, "port"),
                                             counted(sweep.packets, "packet"), readable(sweep.duration),
                                             unread == 0 ? "" : fmt::format("; {} not read", counted(unread, "port")));
        if (sweeps_ == 1)
            log_.info("{}", line);
        else
            log_.debug("{}", line);
    }

    // Cancels the running sweep. Whoever waits for it is answered by the next, which is due at once.
    void interrupt() {
        sweep_ = {};
        began_.reset();
        std::ranges::move(std::exchange(awaiting_this_, {}), std::back_inserter(awaiting_next_));
    }

    // Stops sweeping. Totals stay, but no port has a current reading or a rate any more.
    void halt() {
        interrupt();
        // The first call closes the interrupted sweep. The second closes an empty one, which marks every port unread.
        totals_.close_sweep(loop_.now());
        totals_.close_sweep(loop_.now());
        update_report();
        tell(awaiting_next_, false);
    }

    static void tell(std::vector<Completion>& waiting, bool succeeded) {
        for (const Completion& done : std::exchange(waiting, {})) done(succeeded);
    }

    std::shared_ptr<const Report> update_report() {
        Report report{options_.enabled, options_.interval,       sweeps_,
                      last_sweep_,      engine_.counters().sent, engine_.counters().timeouts};
        totals_.copy_to(report);
        const auto latest = std::make_shared<const Report>(std::move(report));
        // The old one is freed outside the lock.
        auto swapped = latest;
        const std::scoped_lock lock(mutex_);
        report_.swap(swapped);
        return latest;
    }

    EventLoop& loop_;
    const Log& log_;
    OnSweep swept_;
    PerformanceOptions configured_;  // as in the files
    PerformanceOptions options_;     // with what an operator has changed since
    std::shared_ptr<const Snapshot> snapshot_;

    Pacing pacing_;
    RequestEngine engine_;
    CounterTotals totals_{options_};
    CounterWarnings warnings_{loop_, log_, options_};
    AutoDrain auto_drain_;
    Sweeper sweeper_{loop_, engine_, totals_, warnings_, options_};

    std::optional<Instant> began_, busy_since_;
    Duration yielded_{};
    std::uint64_t sweeps_ = 0;
    SweepStatistics last_sweep_;
    std::vector<Completion> awaiting_this_, awaiting_next_;  // callers who wait for a sweep
    Timer next_sweep_, end_of_yield_;
    Task<> sweep_;

    mutable std::mutex mutex_;
    std::shared_ptr<const Report> report_;

public:
    Mailbox<std::function<void()>> commands;
    Mailbox<ReceivedMad> replies;
};

PerformanceManager::PerformanceManager(const ServiceSetup& setup, const PerformanceOptions& options, OnSweep swept,
                                       WallClock clock)
    : parts_(std::make_unique<Parts>(setup, options, std::move(swept), std::move(clock))) {}

PerformanceManager::~PerformanceManager() = default;

std::shared_ptr<const Report> PerformanceManager::report() const { return parts_->report(); }

void PerformanceManager::sweep(Completion done) {
    if (!done) done = [](bool) {};
    parts_->commands.post([this, tell = std::move(done)] { parts_->ask_for_sweep(tell); });
}

void PerformanceManager::enable(bool enabled, Completion done) {
    parts_->command([this, enabled] { parts_->enable(enabled); }, std::move(done));
}

void PerformanceManager::set_interval(std::chrono::seconds interval, Completion done) {
    if (interval >= 1s && interval <= std::chrono::seconds(UINT16_MAX))
        parts_->command([this, interval] { parts_->set_interval(interval); }, std::move(done));
    else if (done)
        parts_->commands.post([tell = std::move(done)] { tell(false); });
}

void PerformanceManager::clear_totals(Completion done) {
    parts_->command([this] { parts_->clear_totals(); }, std::move(done));
}

void PerformanceManager::clear_ports(std::vector<PortKey> ports,
                                     std::function<void(std::optional<std::vector<PortKey>>)> done) {
    parts_->commands.post([this, keys = std::move(ports), tell = std::move(done)] { parts_->clear_ports(keys, tell); });
}

void PerformanceManager::forget_redirections(Completion done) {
    parts_->command([this] { parts_->forget_agents(); }, std::move(done));
}

void PerformanceManager::forget_absent_nodes(Completion done) {
    parts_->command([this] { parts_->forget_absent_nodes(); }, std::move(done));
}

void PerformanceManager::publish(std::shared_ptr<const Snapshot> snapshot) {
    parts_->commands.post([this, latest = std::move(snapshot)] { parts_->follow(latest); });
}

void PerformanceManager::yield(bool manager_is_busy) {
    parts_->commands.post([this, manager_is_busy] { parts_->yield(manager_is_busy); });
}

void PerformanceManager::receive(const Incoming& incoming) {
    if (incoming.bytes.size() >= wire::mad_header_size) parts_->replies.post(ReceivedMad(incoming));
}

}  // namespace weft::perf
