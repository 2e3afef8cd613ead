// One directed-route SMP and its answer, as something that a coroutine awaits.
#pragma once

#include "fabric/topology.hpp"
#include "transport/engine/mad_request.hpp"
#include "wire/smp.hpp"

namespace weft {

class Scheduler;

// Where an SMP goes: a node to which a directed route is known, or whatever lies behind one of its ports. HCAs are
// always named the second way, since an HCA's port must be set through that very port.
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

constexpr MadSubject subject_of(Target target, wire::AttributeId attribute, std::uint32_t modifier) {
    return {std::uint64_t{target.via.value()} << 8 | target.exit.value(), attribute, modifier};
}

// A Set that failed may have been applied all the same, wholly or in part.
template <class Attribute>
struct Reply {
    Attribute value{};
    Failure failure;

    explicit operator bool() const { return failure.kind == Failure::Kind::none; }
    const Attribute& operator*() const { return value; }
    const Attribute* operator->() const { return &value; }
};

class SmpRequest : public MadRequest {
public:
    struct Question {
        Target target;
        wire::Method method{};
        wire::AttributeId attribute;
        std::uint32_t modifier = 0;
        Effort effort{};
    };

    SmpRequest(Scheduler& scheduler, const Question& question, const wire::SmpPayload& payload);

protected:
    wire::SmpPayload payload_;  // the request's, then the reply's

private:
    std::optional<Packet> packet(bool is_copy) override;
    std::optional<Failure> take_reply(const wire::MadHeader& header, wire::Bytes mad) override;
    void timed_out(bool will_retry) override;

    Scheduler& scheduler_;
    Question question_;
    std::uint64_t m_key_ = 0;  // of the latest try
};

template <class Attribute>
class [[nodiscard]] SmpRequestFor : public SmpRequest {
public:
    using SmpRequest::SmpRequest;

    Reply<Attribute> await_resume() {
        if (failure().kind != Failure::Kind::none) return {.failure = failure()};
        return {wire::decode<Attribute>(payload_)};
    }
};

}  // namespace weft
