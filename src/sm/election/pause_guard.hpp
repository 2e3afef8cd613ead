// A master that has stood still (SIGSTOP, a frozen VM, heavy swapping) may have been replaced meanwhile, and whatever
// it was about to write would then be mixed into its successor's tables. This lets no Set out after such a pause,
// until the manager has made sure that the fabric is still its own.
#pragma once

#include "base/alarm.hpp"
#include "transport/transport.hpp"
#include "wire/node.hpp"

namespace weft::sm {

// For the manager's thread.
class PauseGuard final : public Transport {
public:
    // How often beat() must be called.
    static constexpr Duration beat_interval = 200ms;

    PauseGuard(EventLoop& loop, Transport& port) : paused(loop), loop_(loop), port_(port), last_beat_(loop.now()) {}

    void beat() {
        const Instant now = loop_.now();
        if (now - std::exchange(last_beat_, now) <= longest_pause) return;
        ++pauses_;
        paused.ring();
    }
    [[nodiscard]] std::uint64_t pauses() const { return pauses_; }
    [[nodiscard]] bool holds_writes() const { return cleared_ != pauses_; }
    // Lets Sets out again, unless there has been a further pause since pauses() returned this number.
    void clear(std::uint64_t pauses) { cleared_ = pauses; }

    [[nodiscard]] const LocalPort& local_port() const override { return port_.local_port(); }
    void start(Receiver receiver) override { port_.start(std::move(receiver)); }
    void stop() override { port_.stop(); }
    Result<Done> set_is_sm(bool is_sm) override { return port_.set_is_sm(is_sm); }
    [[nodiscard]] std::optional<Diagnostic> trouble() const override { return port_.trouble(); }
    [[nodiscard]] std::uint64_t reopenings() const override { return port_.reopenings(); }

    // A Set that is held back counts as lost, and is tried again.
    bool send(const Address& to, wire::Bytes mad, RetryPolicy retry_policy) override {
        beat();
        if (holds_writes()) {
            const auto header = wire::decode<wire::MadHeader>(mad);
            if (header.method == wire::Method::set && header.attribute != wire::SmInfo::id) return false;
        }
        return port_.send(to, mad, retry_policy);
    }

    Alarm paused;

private:
    // Half of what a standby waits for, by default.
    static constexpr Duration longest_pause = 800ms;

    EventLoop& loop_;
    Transport& port_;
    Instant last_beat_;
    std::uint64_t pauses_ = 0, cleared_ = 0;
};

}  // namespace weft::sm
