// A daemon's process that a test can stop and continue, as SIGSTOP and SIGCONT do.
#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.hpp"
#include "transport/transport.hpp"
#include "wire/node.hpp"

namespace weft::test {

// It has a loop of its own, which is run up to the fabric's time after each delivery and once a millisecond. It is
// also the daemon's Transport, so that it sees those deliveries.
class PausableProcess final : public Transport {
public:
    // `port` may be replaced while no daemon runs.
    PausableProcess(EventLoop& world, const std::unique_ptr<Transport>& port)
        : world_(world), port_(port), next_run_(world, [this] { run(); }) {
        resume();
    }

    [[nodiscard]] EventLoop& loop() { return loop_; }
    [[nodiscard]] bool is_paused() const { return !next_run_.running(); }
    void pause() { next_run_.cancel(); }
    void resume() {
        if (!is_paused()) return;
        loop_.skip(world_.now() - loop_.now());
        next_run_.start_after({});
    }

    [[nodiscard]] const LocalPort& local_port() const override { return port_->local_port(); }
    void start(Receiver receiver) override {
        port_->start([this, deliver = std::move(receiver)](const Incoming& incoming) {
            deliver(incoming);
            if (!is_paused()) next_run_.start_no_later_than(world_.now());
        });
    }
    void stop() override { port_->stop(); }
    Result<Done> set_is_sm(bool is_sm) override { return port_->set_is_sm(is_sm); }
    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        const auto header = wire::decode<wire::MadHeader>(mad);
        if (on_write && header.method == wire::Method::set && header.attribute != wire::SmInfo::id) on_write();
        return port_->send(to, mad, retry_policy);
    }

    std::function<void()> on_write;  // before each Set to a device

private:
    void run() {
        next_run_.start_after(1ms);
        loop_.skip(world_.now() - loop_.now());
        loop_.run_for({});
    }

    EventLoop& world_;
    const std::unique_ptr<Transport>& port_;
    EventLoop loop_{EventLoop::Time::simulated};
    Timer next_run_;
};

}  // namespace weft::test
