// This manager's side of the conversation with its peers: what it knows of each, the message that it has for one, and
// what it makes of one that arrives. It keeps no timer and sends nothing itself.
#pragma once

#include <deque>
#include <map>

#include "base/event_loop.hpp"
#include "base/log.hpp"
#include "intent/peers.hpp"
#include "replica/message.hpp"
#include "replica/mirrors.hpp"

namespace weft::replica {

// A master answers no order without a peer until it has not heard from it for this long. So a standby that has asked
// the master for news knows that it lacks no order that is answered within this time.
inline constexpr Duration lease = 1s;

// Another manager, as of its latest message.
struct Remote {
    Sender sender;
    Receipt receipt;  // empty unless it is of this manager's present run
    Instant heard;
    bool is_on_same_fabric = false;
    bool is_confidential = false;

    // Its number and ours of orders that we have taken, and whose place on our disk it has yet to be told of.
    std::deque<std::pair<std::uint64_t, std::uint64_t>> unstored;
    std::uint64_t stored = 0;
};

class Exchange {
public:
    struct Taken {
        Remote& from;
        bool has_all_orders = false;  // that the sender had when it wrote
    };

    Exchange(EventLoop& loop, Storage& storage, Mirrors& mirrors, Peers::OwnManager manager, const Log& log)
        : loop_(loop), storage_(storage), mirrors_(mirrors), manager_(std::move(manager)), log_(log) {}

    // With no `to`, it only introduces this manager.
    Message message_for(Remote* to, bool is_confidential, bool with_observations);
    // A refusal has changed nothing.
    Result<Taken> take(Message message, bool is_confidential);

    void set_leading(bool leads);
    [[nodiscard]] bool leads() const { return leads_; }
    // Notes which of the peers' orders have reached the disk. False while some have not.
    bool follow_disk();

    [[nodiscard]] bool is_in_reach(const Remote& remote) const { return loop_.now() < remote.heard + lease; }
    // Whether it has each topic at least up to that number of this journal, as far as it may have it.
    [[nodiscard]] bool has_taken(const Remote& remote, std::uint64_t number, Peers::Scope scope) const;

    std::map<Guid, Remote> remotes;

private:
    [[nodiscard]] std::optional<Diagnostic> reason_to_refuse(const Sender& sender) const;
    [[nodiscard]] bool is_on_this_fabric(Guid port) const;
    [[nodiscard]] std::uint64_t generation() const;
    bool take_updates(Message& message, bool is_confidential);

    EventLoop& loop_;
    Storage& storage_;
    store::Journal& journal_ = storage_.journal();
    Mirrors& mirrors_;
    Peers::OwnManager manager_;
    const Log& log_;
    const bool is_new_ = !journal_.find(store::Topic::managers, to_string(manager_.port));
    bool leads_ = false;
    std::uint64_t sequence_ = 0;
};

}  // namespace weft::replica
