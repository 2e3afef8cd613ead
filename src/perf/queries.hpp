// Nothing outside perf/ includes this.
#pragma once

#include <coroutine>

#include "base/event_loop.hpp"
#include "base/intrusive_queue.hpp"
#include "transport/request.hpp"
#include "transport/transport.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

// The default asks for ClassPortInfo.
struct Question {
    const wire::CounterAttribute* attribute = nullptr;
    PortNum port;
    std::uint32_t clears = 0;  // a bit for each counter; with any, it is a Set
};

struct Destination {
    Address address;
    unsigned retries = 0;
    bool is_switch = false;
};

struct Answer {
    Failure failure;
    wire::Bytes payload;  // good until the next co_await

    [[nodiscard]] bool is_good() const { return failure.kind == Failure::Kind::none; }
    [[nodiscard]] bool has(wire::Status flag) const {
        return (static_cast<unsigned>(failure.status) & static_cast<unsigned>(flag)) != 0;
    }
};

// Keeps a window of performance queries in flight. They have flow control, so unlike SMPs they need no pacing.
class Queries {
public:
    // With all that the subnet manager may have in flight, this stays within what ibsim can hold.
    static constexpr unsigned most_in_flight = 64;

    // It lives in the frame of the coroutine that awaits it.
    class Query : public QueueLink {
    public:
        Query(Queries& queries, const Destination& to, Question question)
            : queries_(queries), to_(to), question_(question) {}
        ~Query();

        bool await_ready() { return false; }
        void await_suspend(std::coroutine_handle<> waiter);
        Answer await_resume() { return answer_; }

    private:
        friend class Queries;

        Queries& queries_;
        Destination to_;
        Question question_;
        Answer answer_;
        std::coroutine_handle<> waiter_;
        std::uint32_t transaction_ = 0;
        Instant deadline_;
    };

    Queries(EventLoop& loop, Transport& transport);

    Query ask(const Destination& to, Question question) { return {*this, to, question}; }
    // A window of 0 sends nothing.
    void configure(unsigned window, std::chrono::milliseconds timeout);
    void receive(wire::Bytes mad, bool timed_out);

    std::uint64_t sent = 0, timeouts = 0;

private:
    void fill_window();
    void send(Query& query);
    void vacate(Query& query);
    void conclude(Query& query, Answer answer);
    void expire();

    EventLoop& loop_;
    Transport& transport_;
    unsigned window_ = 0;
    std::chrono::milliseconds timeout_{};
    IntrusiveQueue<Query> waiting_;
    std::array<Query*, most_in_flight> slots_{};  // by transaction, modulo their number
    std::uint64_t taken_ = 0;                     // a bit for each slot
    Timer expiry_;
};

}  // namespace weft::perf
