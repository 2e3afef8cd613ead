// One client's socket, and how long that client has kept us waiting. The connection's own thread says what it waits
// for, and the one thread that watches all clients cuts it off when its time is up.
#pragma once

#include "api/http/site.hpp"

namespace weft::api {

class Connection {
public:
    enum class Phase { asking, answering, idle };

    Connection(int accepted, const ClientLimits& limits);
    ~Connection();

    // Each phase has its own time.
    void enter(Phase phase);
    // A body that keeps coming may take as long as its size calls for.
    void note_body_bytes(std::size_t count);
    // After an answer to a request that is not read to its end. Most clients look for an answer only once they have
    // sent all, and would report a broken pipe in place of the refusal.
    void drop_input(std::uint64_t most_bytes);

    // Cuts the client off if its time is up.
    void watch();
    // How long it has kept us waiting in this phase, or 0 unless it did at the last watch().
    [[nodiscard]] Duration stall() const;
    [[nodiscard]] bool is_in(Phase phase) const;  // in none, once it is cut off
    void cut();

    const int socket;
    const std::string address;             // of the other end; empty on a Unix socket
    std::atomic<bool> is_trusted = false;  // its latest request may act
    std::atomic<bool> has_turn = false;
    std::string token_shown_by;  // a proxy's connection carries several visitors; for its own thread only

private:
    const ClientLimits& limits_;
    std::atomic<bool> is_cut_ = false;

    mutable std::mutex mutex_;  // guards the rest
    Phase phase_ = Phase::asking;
    Instant watched_ = std::chrono::steady_clock::now();
    Duration stalled_{};
    bool is_stalled_ = false;
};

}  // namespace weft::api
