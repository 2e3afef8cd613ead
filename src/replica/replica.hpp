// Keeps this manager's journal equal to its peers'. Each manager calls each of its peers: at once when it has a new
// order, and otherwise five times a second. It works on the manager's loop, and only the links wait for the network.
#pragma once

#include <list>
#include <memory>

#include "base/mailbox.hpp"
#include "replica/exchange.hpp"
#include "replica/link.hpp"

namespace weft::replica {

struct Setup {
    std::vector<std::unique_ptr<Link>> links;
    store::EventLog* events = nullptr;
    std::function<void()> look_at_files;  // if set, it starts what ends in Manager::compare_files, if they have changed
};

// Destroy it with the loop at rest.
class Replica final : public Peers {
public:
    Replica(EventLoop& loop, Storage& storage, Setup setup, const Log& log);

    // For any thread. `reply` is called on the loop's.
    void answer(Message request, bool is_confidential, Link::Reader reply);
    // Where the SA is to keep its registrations.
    store::RegistrationStore& registrations() { return mirrors_; }

    void start(const OwnManager& manager) override;
    Task<bool> catch_up(LastMaster last) override;
    void begin_to_lead() override;
    void stop_leading() override;
    [[nodiscard]] bool is_ready(Guid port) const override;
    Task<Diagnostics> await_standbys(Scope scope) override;
    [[nodiscard]] std::vector<PeerStatus> statuses() const override;
    [[nodiscard]] Diagnostics troubles() const override;

private:
    // One URL of --peer.
    struct Peer {
        std::unique_ptr<Link> link;
        Guid port;  // none until it has answered
        bool is_this_manager = false;
        bool is_asking = false;
        Instant next_call;
        std::tuple<std::uint64_t, std::uint64_t, wire::SmState> told;  // our last order, its stored one, and our state
        std::optional<Diagnostic> failure;                             // of the last call
        unsigned introductions = 0;  // calls in a row that brought no promise of all its orders

        // When the last call began that has ended, and the last that brought all its orders.
        Instant tried = Instant::min(), caught_up = Instant::min();
        bool led_when_caught_up = false;

        bool was_met = false, was_ready = false;
        Instant was_well;
        std::optional<Code> reported;
    };

    void call_those_due();
    void call(Peer& peer);
    void call_all_now();
    void take_reply(Peer& peer, Instant asked, Result<Message> reply);
    Result<Message> reply_to(Message request, bool is_confidential);
    void notice_changes();
    void review_withheld_keys();
    void set_leading(bool leads);

    [[nodiscard]] Remote* remote_of(const Peer& peer) const;
    [[nodiscard]] bool is_in_step(const Remote& remote) const;
    [[nodiscard]] bool has_heard_all_since(Instant since) const;
    [[nodiscard]] std::optional<Diagnostic> trouble_with(const Peer& peer) const;

    EventLoop& loop_;
    Storage& storage_;
    const Log& log_;
    Mirrors mirrors_;
    std::function<void()> look_at_files_;
    std::optional<OwnManager> manager_;
    std::unique_ptr<Exchange> exchange_;  // null until start()
    Instant next_look_at_files_;
    Instant wants_news_since_ = Instant::max();  // set while catch_up() waits
    Instant last_catching_up_;

    Timer timer_{loop_, [this] { call_those_due(); }};
    Wakeup wakeup_{loop_, [this] { call_those_due(); }};
    store::Journal::Watch watch_{storage_.journal(), [this](store::Topic topic) {
                                     if (is_ordered(topic)) wakeup_.signal();
                                 }};
    Mailbox<std::function<void()>> inbox_{loop_, [](const std::function<void()>& work) { work(); }};
    std::list<Peer> peers_;  // last, so that their threads end first
};

}  // namespace weft::replica
