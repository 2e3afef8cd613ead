// One request to a congestion control agent and its reply, as something that a coroutine awaits.
#pragma once

#include "transport/engine/request_engine.hpp"
#include "wire/congestion.hpp"

namespace weft::congestion {

using Payload = std::array<std::uint8_t, wire::mad_size - wire::congestion_payload_at>;

struct Destination {
    Address address;
    std::uint64_t key = 0;  // the CC_Key
    Effort effort{};
};

struct CcReply {
    Failure failure;
    Payload payload{};

    [[nodiscard]] bool is_good() const { return failure.kind == Failure::Kind::none; }
};

class CcRequest final : public MadRequest {
public:
    // With a payload it is a Set, and otherwise a Get.
    CcRequest(RequestEngine& engine, const Destination& to, wire::AttributeId attribute, std::uint32_t modifier,
              const Payload* payload = nullptr);

    CcReply await_resume() { return {failure(), reply_}; }

private:
    std::optional<Packet> packet(bool /*is_copy*/) override { return packet_; }
    std::optional<Failure> take_reply(const wire::MadHeader& header, wire::Bytes mad) override;

    Packet packet_;
    Payload reply_{};
};

}  // namespace weft::congestion
