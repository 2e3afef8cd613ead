// Keeps many requests of one management class in flight: windows, transaction ids, timeouts, retries and cancellation.
// What differs between classes is given to it: the format of a request as a MadRequest, and the rate as a Pacing.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "base/event_loop.hpp"
#include "transport/engine/mad_request.hpp"
#include "transport/engine/pacing.hpp"

namespace weft {

// For one thread. It must outlive its requests.
class RequestEngine {
public:
    static constexpr unsigned most_in_flight = 128;

    struct Settings {
        unsigned window = 32;  // for the whole fabric; the Pacing may allow fewer
        unsigned device_window = 4;
        std::chrono::milliseconds timeout = 200ms;  // of the first try; later ones get longer
        unsigned retries = 3;
        // Engines that follow each other on one port must differ in this, or they take each other's late answers.
        std::uint32_t first_sequence = 0;
    };

    struct Counters {
        std::uint64_t sent = 0;
        std::uint64_t sets = 0;
        std::uint64_t timeouts = 0;
        std::uint64_t nonsense = 0;
    };

    RequestEngine(EventLoop& loop, Transport& transport, Pacing& pacing, const Settings& settings);

    // Takes new windows and timeouts. It sends nothing: call send_what_fits() to use a wider window at once.
    void adjust(const Settings& settings);
    void send_what_fits();
    // Takes a response of its class, or one of its requests that the kernel gave up on. It may resume a coroutine.
    void receive(wire::Bytes mad, bool timed_out);

    [[nodiscard]] const Counters& counters() const { return counters_; }

private:
    friend class MadRequest;

    static constexpr unsigned most_copies = 2;

    // One try that is in flight. The slot's number is the lowest byte of its transaction id.
    struct Slot {
        MadRequest* request = nullptr;
        std::uint32_t transaction = 0;
        Instant sent;
        Instant deadline;
        bool overdue = false;
        std::array<std::uint32_t, most_copies> copies{};  // the transaction ids of further packets for the same try
        unsigned copy_count = 0;

        [[nodiscard]] std::span<const std::uint32_t> sent_copies() const { return {copies.data(), copy_count}; }
    };

    struct Device {
        unsigned admitted = 0;
        IntrusiveQueue<MadRequest>* waiting = nullptr;  // borrowed from `backlogs_` while its window is full
    };

    void submit(MadRequest& request);
    void admit(MadRequest& request);
    void withdraw(MadRequest& request);
    void send(MadRequest& request);
    bool send_copy(Slot& slot, Instant now);
    std::uint32_t transmit(const MadRequest& request, MadRequest::Packet& packet, std::chrono::milliseconds timeout);
    void take_answer(const wire::MadHeader& header, wire::Bytes mad, bool timed_out);
    void free_slot(MadRequest& request);
    void try_again(MadRequest& request, Failure why);
    void finish(MadRequest& request, Failure failure);
    void tick();

    EventLoop& loop_;
    Transport& transport_;
    Pacing& pacing_;
    Settings settings_;
    Counters counters_;

    absl::flat_hash_map<std::uint64_t, Device> devices_;
    std::deque<IntrusiveQueue<MadRequest>> backlogs_;
    std::vector<IntrusiveQueue<MadRequest>*> spare_backlogs_;
    IntrusiveQueue<MadRequest> urgent_, background_, held_back_, unroutable_;

    std::array<Slot, most_in_flight> slots_;
    std::vector<std::uint8_t> free_slots_;
    std::uint32_t sequence_;
    Pacing::InFlight in_flight_;
    Timer ticker_;
    Instant tick_due_;
};

}  // namespace weft
