#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

#include "base/event_loop.hpp"
#include "transport/request.hpp"
#include "transport/transport.hpp"
#include "transport/window.hpp"

namespace weft {

// How targets are reached. It is asked at every try, so a request follows a route that has changed meanwhile.
class Addressing {
public:
    virtual ~Addressing() = default;

    // None if the target cannot be reached.
    virtual std::optional<wire::DirectedRoute> route_to(Target target) = 0;
    virtual std::uint64_t key_for(Target target) = 0;
    // A try went unanswered, and another follows.
    virtual void try_another_way(Target target) = 0;
    // What came of each try, and the key that it carried.
    virtual void answered(const SmpRequest::Question& /*question*/, std::uint64_t /*key*/, wire::Bytes /*sent*/,
                          wire::Bytes /*reply*/) {}
    virtual void unanswered(Target /*target*/, std::uint64_t /*key*/) {}
};

// Keeps many SMPs in flight without overrunning anything. There is a Window for the whole fabric, and a small fixed one
// for each device. A request that is overdue gives up its place in the first, so a silent node slows only itself.
// Whatever its windows allow, it keeps within the driver's limit on outstanding SMPs.
// For one thread; it must outlive its requests.
class Scheduler {
public:
    struct Settings {
        unsigned window = 32;  // the most that it may grow to; 0: the most there can be
        unsigned device_window = 4;
        std::chrono::milliseconds timeout = 200ms;  // of the first try; later ones get longer
        unsigned retries = 3;
        // Successive schedulers on one port must differ in this, or they take each other's late answers.
        std::uint32_t first_sequence = 0;
    };

    struct Counters {
        std::uint64_t sent = 0;
        std::uint64_t sets = 0;
        std::uint64_t timeouts = 0;
        std::uint64_t nonsense = 0;
    };

    Scheduler(EventLoop& loop, Transport& transport, Addressing& addressing, const Settings& settings);

    template <class Attribute>
    SmpRequestFor<Attribute> get(Target target, std::uint32_t modifier = 0, Effort effort = Effort::full) {
        return {*this, {target, wire::Method::get, Attribute::id, modifier, effort}, {}};
    }

    template <class Attribute>
    SmpRequestFor<Attribute> set(Target target, const Attribute& value, std::uint32_t modifier = 0) {
        return {*this, {target, wire::Method::set, Attribute::id, modifier, Effort::full}, wire::payload_of(value)};
    }

    // Takes a directed-route response, or one of our requests that the kernel gave up on. It may resume a coroutine.
    void receive(wire::Bytes mad, bool timed_out);

    // Takes new windows and timeouts.
    void adjust(const Settings& settings);

    [[nodiscard]] const Counters& counters() const { return counters_; }

private:
    friend class SmpRequest;

    struct Slot {
        SmpRequest* request = nullptr;
        std::uint32_t transaction = 0;
        Instant sent;
        Instant deadline;
        bool overdue = false;
        std::uint64_t key = 0;
        std::optional<std::uint32_t> copy;  // the transaction of a second packet for the same try
    };

    struct Device {
        unsigned admitted = 0;
        IntrusiveQueue<SmpRequest>* waiting = nullptr;  // borrowed while there is a backlog
    };

    void submit(SmpRequest& request);
    void admit(SmpRequest& request);
    void withdraw(SmpRequest& request);
    [[nodiscard]] bool has_room_to_spare() const;
    void send_what_fits();
    void send(SmpRequest& request);
    std::uint32_t transmit(const Slot& slot, const wire::DirectedRoute& route, std::chrono::milliseconds timeout);
    void take_answer(const wire::MadHeader& header, wire::Bytes mad, bool timed_out);
    bool send_copy(Slot& slot, Instant now);
    void free_slot(SmpRequest& request);
    void try_again(SmpRequest& request, Failure::Kind why);
    void finish(SmpRequest& request, Failure failure);
    void tick();

    EventLoop& loop_;
    Transport& transport_;
    OutstandingSmps& outstanding_;
    Addressing& addressing_;
    Settings settings_;
    Counters counters_;

    absl::flat_hash_map<Target, Device> devices_;
    std::deque<IntrusiveQueue<SmpRequest>> backlogs_;
    std::vector<IntrusiveQueue<SmpRequest>*> spare_backlogs_;
    IntrusiveQueue<SmpRequest> urgent_, patient_, unroutable_;

    std::array<Slot, most_outstanding_smps> slots_;
    std::vector<std::uint8_t> free_slots_;
    std::uint32_t sequence_;
    unsigned on_time_ = 0;  // in flight and not overdue
    Window window_;
    Duration slowest_answer_{};  // of late
    Timer ticker_;
};

}  // namespace weft
