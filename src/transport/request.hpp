// One directed-route SMP and its answer, as something that a coroutine awaits.
#pragma once

#include <coroutine>
#include <cstdint>
#include <optional>
#include <string>

#include "base/intrusive_queue.hpp"
#include "base/time.hpp"
#include "fabric/topology.hpp"
#include "wire/smp.hpp"

namespace weft {

class Scheduler;

// A node that routes are known to, or whatever lies behind one of its ports. Adapters are always named the second way,
// since an adapter's port must be set through that very port.
struct Target {
    NodeId via;
    PortNum exit;  // 0: `via` itself

    bool operator==(const Target&) const = default;

    template <class State>
    friend State AbslHashValue(State state, const Target& target) {
        return State::combine(std::move(state), target.via, target.exit);
    }
};

constexpr Target beyond(PortRef port) { return {port.node, port.port}; }

enum class Effort : std::uint8_t {
    full,        // every retry
    hasty,       // one try, so that silence holds nothing up for long
    background,  // every retry, behind all other requests
};

struct Failure {
    enum class Kind : std::uint8_t { none, silence, refusal, nonsense, no_route };

    Kind kind = Kind::none;
    wire::Status status{};  // of a refusal
};

// As a predicate: "does not answer".
std::string to_string(const Failure& failure);

// A Set that failed may have been applied all the same, wholly or in part.
template <class Attribute>
struct Reply {
    Attribute value{};
    Failure failure;

    explicit operator bool() const { return failure.kind == Failure::Kind::none; }
    const Attribute& operator*() const { return value; }
    const Attribute* operator->() const { return &value; }
};

// It lives in the frame of the coroutine that awaits it, so a request allocates nothing. Destroying it cancels it.
class SmpRequest : public QueueLink {
public:
    struct Question {
        Target target;
        wire::Method method{};
        wire::AttributeId attribute;
        std::uint32_t modifier = 0;
        Effort effort{};
    };

    SmpRequest(Scheduler& scheduler, const Question& question, const wire::SmpPayload& payload)
        : payload_(payload), scheduler_(scheduler), question_(question) {}
    ~SmpRequest();

    static bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<> waiter);

protected:
    wire::SmpPayload payload_;  // the request's, then the reply's
    Failure failure_;

private:
    friend class Scheduler;

    Scheduler& scheduler_;
    Question question_;
    std::coroutine_handle<> waiter_;
    Instant first_sent_;
    std::optional<std::uint8_t> slot_;
    std::uint8_t tries_ = 0;
    bool admitted_ = false;  // it holds a place in its device's window
};

template <class Attribute>
class [[nodiscard]] SmpRequestFor : public SmpRequest {
public:
    using SmpRequest::SmpRequest;

    Reply<Attribute> await_resume() {
        if (failure_.kind != Failure::Kind::none) return {.failure = failure_};
        return {wire::decode<Attribute>(payload_)};
    }
};

}  // namespace weft

template <>
struct fmt::formatter<weft::Failure> : weft::TextFormatter {};
