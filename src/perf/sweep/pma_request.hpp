// One request to a performance management agent (PMA) and its reply, as something that a coroutine awaits.
#pragma once

#include "transport/engine/request_engine.hpp"
#include "wire/performance.hpp"

namespace weft::perf {

// The default asks for ClassPortInfo.
struct PmaQuestion {
    const wire::CounterAttribute* attribute = nullptr;
    PortNum port;
    std::uint32_t clears = 0;  // a bit for each counter; with any, it is a Set
};

struct PmaDestination {
    Address address;
    Effort effort{};
    bool is_switch = false;
};

struct PmaReply {
    Failure failure;
    wire::Bytes payload;  // good until the next co_await

    [[nodiscard]] bool is_good() const { return failure.kind == Failure::Kind::none; }
    [[nodiscard]] bool has(wire::Status flag) const {
        return (static_cast<unsigned>(failure.status) & static_cast<unsigned>(flag)) != 0;
    }
    // To ask again would not help.
    [[nodiscard]] bool is_refused() const { return failure.kind == Failure::Kind::refusal && !has(wire::Status::busy); }
};

class PmaRequest final : public MadRequest {
public:
    PmaRequest(RequestEngine& engine, const PmaDestination& to, const PmaQuestion& question)
        : MadRequest(engine, to.address.lid.value(), to.effort, method_of(question)), to_(to), question_(question) {}

    PmaReply await_resume() { return {failure(), payload_}; }

private:
    static wire::Method method_of(const PmaQuestion& question) {
        return question.clears != 0 ? wire::Method::set : wire::Method::get;
    }
    [[nodiscard]] wire::AttributeId attribute() const {
        return question_.attribute != nullptr ? question_.attribute->id : wire::ClassPortInfo::id;
    }

    std::optional<Packet> packet(bool is_copy) override;
    std::optional<Failure> take_reply(const wire::MadHeader& header, wire::Bytes mad) override;

    PmaDestination to_;
    PmaQuestion question_;
    wire::Bytes payload_;
};

}  // namespace weft::perf
