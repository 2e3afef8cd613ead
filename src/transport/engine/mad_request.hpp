// A request that a coroutine awaits. Each management class derives its own, which says how the MAD is addressed and
// written, and what a reply to it means. The RequestEngine does the rest.
#pragma once

#include <coroutine>
#include <cstdint>
#include <optional>
#include <string>

#include "base/intrusive_queue.hpp"
#include "transport/transport.hpp"

namespace weft {

class RequestEngine;

enum class Effort : std::uint8_t {
    full,        // with retries
    eager,       // the same, and a late Set is copied as a Get is: only if writing it twice does no harm
    hasty,       // one try, so that a silent device holds nothing up for long
    background,  // with retries, but only when no other request is waiting
};

struct Failure {
    enum class Kind : std::uint8_t { none, silence, refusal, nonsense, no_route };

    Kind kind = Kind::none;
    wire::Status status{};  // of a refusal
};

// Words that can follow a device's name: "does not answer".
std::string to_string(const Failure& failure);

// It lives in the frame of the coroutine that awaits it, so it allocates nothing. Destroying it cancels it.
class MadRequest : public QueueLink {
public:
    virtual ~MadRequest();

    static bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> waiter);

protected:
    struct Packet {
        Address to;
        wire::Mad mad;  // the engine fills in the transaction id
    };

    // Requests with the same `device`, which may be any number, share one device's window.
    MadRequest(RequestEngine& engine, std::uint64_t device, Effort effort, wire::Method method)
        : MadRequest(engine, MadSubject{.device = device}, effort, method) {}
    MadRequest(RequestEngine& engine, const MadSubject& subject, Effort effort, wire::Method method)
        : engine_(engine), subject_(subject), effort_(effort), is_set_(method == wire::Method::set) {}

    [[nodiscard]] const Failure& failure() const { return failure_; }

private:
    friend class RequestEngine;

    // Called for each try, and for each copy of a try. None if the device cannot be reached.
    virtual std::optional<Packet> packet(bool is_copy) = 0;
    // Keeps what it needs of a reply, and says what is wrong with it. Nonsense and the status "busy" are tried again at
    // once. None leaves the try to time out.
    virtual std::optional<Failure> take_reply(const wire::MadHeader& header, wire::Bytes mad) = 0;
    virtual void timed_out(bool /*will_retry*/) {}

    RequestEngine& engine_;
    MadSubject subject_;
    std::coroutine_handle<> waiter_;
    Instant first_sent_;
    Failure failure_;
    Effort effort_;
    bool is_set_;
    std::optional<std::uint8_t> slot_;
    std::uint8_t tries_ = 0;
    bool admitted_ = false;  // it holds a place in its device's window
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Failure> : weft::TextFormatter {};
