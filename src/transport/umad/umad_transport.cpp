#include "transport/umad/umad_transport.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <utility>

namespace weft {
namespace {

constexpr Duration device_check_interval = 2s;
constexpr Duration reopening_interval = 250ms;

// Keeps one port open. A thread of its own notices when the device has gone, and opens the port again by its GUID:
// the device may come back under another name.
class UmadTransport final : public Transport {
public:
    UmadTransport(std::shared_ptr<UmadPort> port, PortUse use, const Log& log)
        : local_{port->host_port().name(), port->host_port().guid, port->host_port().number},
          use_(use),
          needs_twin_(port->has_twin()),
          log_(log),
          port_(std::move(port)) {}
    ~UmadTransport() override { UmadTransport::stop(); }

    [[nodiscard]] const LocalPort& local_port() const override { return local_; }

    void start(Receiver receiver) override {
        stop();
        receiver_ = std::move(receiver);
        if (const auto port = current()) receive_from(*port);
        watcher_ = std::jthread([this](const std::stop_token& stop) { keep_open(stop); });
    }

    void stop() override {
        watcher_ = {};
        if (const auto port = current()) port->stop();
    }

    Result<Done> set_is_sm(bool is_sm) override {
        const std::scoped_lock lock(is_sm_mutex_);
        const auto port = current();
        auto set = port ? port->set_is_sm(is_sm) : Done{};
        is_sm_ = is_sm && set;
        return set;
    }

    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        const auto port = current();
        return port && port->send(to, mad, retry_policy);
    }

    [[nodiscard]] std::optional<Diagnostic> trouble() const override {
        const std::scoped_lock lock(mutex_);
        return trouble_;
    }

    [[nodiscard]] std::uint64_t reopenings() const override { return reopenings_; }

private:
    // Null while the port is lost.
    [[nodiscard]] std::shared_ptr<UmadPort> current() const {
        const std::scoped_lock lock(mutex_);
        return port_;
    }

    void receive_from(UmadPort& port) {
        port.start(receiver_, [this](int error) {
            const std::scoped_lock lock(mutex_);
            receive_error_ = error;
            failed_.notify_one();
        });
    }

    void keep_open(const std::stop_token& stop) {
        while (true) {
            std::unique_lock lock(mutex_);
            failed_.wait_for(lock, stop, port_ ? device_check_interval : reopening_interval,
                             [this] { return port_ && receive_error_ != 0; });
            if (stop.stop_requested()) return;
            const int error = std::exchange(receive_error_, 0);
            const auto port = port_;
            lock.unlock();
            if (!port)
                reopen();
            else if (error != 0)
                give_up(*port, std::generic_category().message(error));
            else if (port->has_lost_device())
                give_up(*port, "its device has gone");
        }
    }

    void give_up(UmadPort& port, std::string_view why) {
        port.stop();
        note_loss(fmt::format("{}, as after a reset of the adapter or a reload of its driver", why));
    }

    // Each cause is logged once.
    void note_loss(std::string_view why, std::string_view remedy = "") {
        const Diagnostic loss{
            "E1005",
            fmt::format("This manager's port, {}, is lost: {}. It manages nothing meanwhile.", local_.guid, why),
            fmt::format("{} weftd opens the port again by itself, as soon as it can.",
                        remedy.empty() ? "If that lasts, look in the kernel's log." : remedy)};
        std::unique_lock lock(mutex_);
        const auto closed_after_the_lock = std::exchange(port_, nullptr);
        const bool is_news = !trouble_ || trouble_->cause != loss.cause;
        trouble_ = loss;
        lock.unlock();
        if (is_news) log_.report(loss);
    }

    void reopen() {
        const std::vector<HostPort> ports = list_host_ports();
        const auto choice = choose_port(ports, local_.guid);
        if (!choice) return;
        const auto port = std::make_shared<UmadPort>(choice->port, ports);
        if (needs_twin_ && !port->has_twin()) return;

        const std::scoped_lock keep_is_sm(is_sm_mutex_);
        auto opened = port->register_agents(use_);
        if (opened) opened = port->set_is_sm(is_sm_);
        if (!opened) {
            std::string why = opened.error().cause;
            why.pop_back();
            return note_loss(why, opened.error().remedy);
        }
        {
            const std::scoped_lock lock(mutex_);
            port_ = port;
            receive_error_ = 0;
            ++reopenings_;
            trouble_.reset();
        }
        log_.info("This manager's port is open again, as {}.", choice->port.name());
        receive_from(*port);
    }

    const LocalPort local_;
    const PortUse use_;
    const bool needs_twin_;
    const Log& log_;
    Receiver receiver_;

    std::mutex is_sm_mutex_;  // taken before mutex_
    bool is_sm_ = false;

    mutable std::mutex mutex_;
    std::condition_variable_any failed_;
    std::shared_ptr<UmadPort> port_;
    int receive_error_ = 0;
    std::optional<Diagnostic> trouble_;
    std::atomic<std::uint64_t> reopenings_ = 0;

    std::jthread watcher_;
};

}  // namespace

// Only the attempt to use it shows that a port has no QP0. Then the choice is made again, without it.
Result<std::unique_ptr<Transport>> open_umad_transport(Guid wanted, const Log& log, const AwaitLink& await_link,
                                                       PortUse use) {
    std::vector<std::string> without_qp0;
    while (true) {
        std::vector<HostPort> ports = list_host_ports();
        for (HostPort& port : ports) port.takes_smps &= std::ranges::count(without_qp0, port.name()) == 0;
        const auto choice = choose_port(ports, wanted);
        if (!choice) return choice.error();

        auto port = std::make_shared<UmadPort>(choice->port, ports);
        // While the choice is open, claim nothing: that would keep other managers off a port that may not be taken.
        const bool waits = choice->is_a_guess && await_link;
        const auto registered = port->register_agents(waits ? PortUse::client : use);
        if (port->lacks_qp0()) {
            without_qp0.push_back(choice->port.name());
        } else if (!registered) {
            return registered.error();
        } else if (!waits) {
            for (const std::string& note : choice->notes) log.info("{}", note);
            return std::unique_ptr<Transport>(std::make_unique<UmadTransport>(std::move(port), use, log));
        } else if (!await_link()) {
            return std::unique_ptr<Transport>();
        }
    }
}

}  // namespace weft
