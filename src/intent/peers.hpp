// What the manager asks of the other managers that share its journal. This base class is a manager with no peers, and
// replica/ has the real one. For the manager's thread.
#pragma once

#include <functional>

#include "base/task.hpp"
#include "base/time.hpp"
#include "intent/intent.hpp"
#include "wire/node.hpp"

namespace weft {

// One URL of --peer.
struct PeerStatus {
    std::string url;
    std::string node;  // a stranger's text; empty until it has answered
    Guid port;
    std::optional<wire::SmState> state;  // none while it is out of reach
    bool is_in_step = false;             // it could take over, and forget nothing
};

class Peers {
public:
    struct Standing {
        wire::SmState state{};
        std::string node;
        std::vector<Guid> managers_on_fabric;  // the others that answer SMInfo
    };
    struct OwnManager {
        IntentKeeper& intent;
        Guid port;
        std::function<Standing()> standing;
        std::function<void()> review_election;  // a peer has become fit to take over
    };
    // What the fabric has shown of the master before this one.
    struct LastMaster {
        Guid port;                  // none if this manager followed none
        Instant gone_by;            // it had stopped, or stood down, by then
        bool was_this_one = false;  // the local port still names itself as its SM
    };
    // Observed topics can wait for the next heartbeat, unless the fabric is about to be handed over.
    enum class Scope : std::uint8_t { orders, everything };

    Peers() = default;
    Peers(const Peers&) = delete;
    Peers& operator=(const Peers&) = delete;
    virtual ~Peers() = default;

    virtual void start(const OwnManager& manager) { manager.intent.run_alone(manager.port); }

    // Before this manager may lead: takes in what its peers have. Returns false if it may still lack an order, because
    // one of them did not answer.
    virtual Task<bool> catch_up(LastMaster /*last*/) { co_return true; }
    // From the first call to the second, what this manager observes replaces what its peers have.
    virtual void begin_to_lead() {}
    virtual void stop_leading() {}

    // Whether the Weft manager at that port can be handed the fabric with nothing forgotten.
    [[nodiscard]] virtual bool is_ready(Guid /*port*/) const { return true; }
    // Waits until each peer in reach has stored what the journal holds now. Returns a warning for each that has not.
    virtual Task<Diagnostics> await_standbys(Scope /*scope*/) { co_return Diagnostics{}; }

    [[nodiscard]] virtual std::vector<PeerStatus> statuses() const { return {}; }
    [[nodiscard]] virtual Diagnostics troubles() const { return {}; }
};

}  // namespace weft
