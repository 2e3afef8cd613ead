#include "transport/smp/request.hpp"

#include <algorithm>

#include "transport/smp/scheduler.hpp"

namespace weft {

SmpRequest::SmpRequest(Scheduler& scheduler, const Question& question, const wire::SmpPayload& payload)
    : MadRequest(scheduler.engine_, subject_of(question.target, question.attribute, question.modifier), question.effort,
                 question.method),
      payload_(payload),
      scheduler_(scheduler),
      question_(question) {}

std::optional<MadRequest::Packet> SmpRequest::packet(bool is_copy) {
    const auto route = scheduler_.addressing_.route_to(question_.target);
    if (!route) return std::nullopt;
    if (!is_copy) m_key_ = scheduler_.addressing_.key_for(question_.target);
    wire::Smp smp = wire::directed_request(*route, question_.method, question_.attribute, question_.modifier);
    smp.m_key = m_key_;
    smp.payload = payload_;
    return Packet{directed_address, wire::to_mad(smp)};
}

std::optional<Failure> SmpRequest::take_reply(const wire::MadHeader& header, wire::Bytes mad) {
    constexpr std::size_t payload_offset = 64;
    // Bit 31 is a flag in some modifiers, which a device need not echo.
    const bool fits = header.method == wire::Method::get_response && header.attribute == question_.attribute &&
                      (header.modifier ^ question_.modifier) << 1 == 0;
    if (!fits || mad.size() < payload_offset + payload_.size()) return Failure{Failure::Kind::nonsense};
    // A busy device is given the rest of the timeout.
    if (header.status == wire::Status::busy) return std::nullopt;
    if (header.status != wire::Status::ok) return Failure{Failure::Kind::refusal, header.status};

    const wire::Bytes reply = mad.subspan(payload_offset, payload_.size());
    scheduler_.addressing_.answered(question_, m_key_, payload_, reply);
    std::ranges::copy(reply, payload_.begin());
    return Failure{};
}

void SmpRequest::timed_out(bool will_retry) {
    scheduler_.addressing_.unanswered(question_.target, m_key_);
    if (will_retry) scheduler_.addressing_.try_another_way(question_.target);
}

}  // namespace weft
