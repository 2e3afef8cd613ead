// Subscriptions to events (InformInfo), and the Reports that follow. Each event is kept once, however many subscribe.
// Each queue pair reads through them at its own pace, one Report at a time, so a dead subscriber delays only itself.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sa/query/query.hpp"

namespace weft::sa {

class Subscriptions {
public:
    Subscriptions(SaState& state, Transport& transport)
        : state_(state), transport_(transport), pacer_(state.loop, [this] { send_round(); }) {}

    // Set of an InformInfo.
    wire::Status change(Query& query);
    wire::Status list(Query& query) const;

    // Reports one of the SA's own traps, 64 to 67, to the subscribers that share a partition with `audience`.
    // Give the subject's LID if it is a virtual port, which the snapshot may no longer have.
    void announce(wire::TrapNumber number, const Gid& subject, Pkeys audience, Lid subject_lid = {});
    // Reports a device's trap.
    void forward(const wire::Notice& notice);
    // A Report was answered, or has timed out.
    void report_ended(AnyPort subscriber, std::uint64_t transaction);
    // Forgets the events that are not yet reported.
    void drop_events();

    void forget(Guid port);
    // Ends those of its subscriptions that it has not made again since it was sent ClientReregister.
    void drop_unrenewed(Guid port, Instant asked);

    // Takes one that was stored. False if the fabric no longer allows it.
    bool restore(const store::Subscription& saved);
    void save_to(store::Registrations& all) const;

private:
    struct Event {
        wire::IssuedNotice issued;
        Gid subject;
        Lid subject_lid;
        std::vector<Pkey> audience;
    };
    struct Entry {
        store::Subscription subscription;
        Instant renewed;
    };
    struct Subscriber {
        std::vector<Entry> entries;
        std::uint64_t next_event = 0;
        std::size_t next_subscription = 0;
        std::uint32_t awaited = 0;  // the transaction of the Report that is out
        Instant awaits_until;       // no further Report is sent before this, unless that one ends
    };

    using Subscribers = std::map<std::uint32_t, Subscriber>;  // of one port, by queue pair

    static bool concerns(const Event& event, const store::Subscription& subscription);

    [[nodiscard]] std::uint64_t end_of_events() const { return first_event_ + events_.size(); }
    [[nodiscard]] std::vector<wire::InformInfo> held_by(Guid port) const;
    void add(const store::Subscription& subscription, Instant renewed);
    void remove_if(Guid port, const std::function<bool(const Entry&)>& is_over);
    void post(Event event);
    void send_round();
    // Sends the next Report that is due to this subscriber, if it can. Returns the work that it took.
    std::size_t advance(Guid port, Subscriber& subscriber);
    void report(const Event& event, const store::Subscription& subscription, AnyPort port, Subscriber& subscriber);

    SaState& state_;
    Transport& transport_;
    std::map<Guid, Subscribers> subscribers_;
    std::deque<Event> events_;
    std::uint64_t first_event_ = 0;  // the number of the first that is still kept
    std::uint32_t transactions_ = 0;
    Guid next_served_;
    Timer pacer_;
};

}  // namespace weft::sa
