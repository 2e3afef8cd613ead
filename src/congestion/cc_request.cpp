#include "congestion/cc_request.hpp"

namespace weft::congestion {
namespace {

wire::Method method_for(const Payload* payload) { return payload != nullptr ? wire::Method::set : wire::Method::get; }

}  // namespace

CcRequest::CcRequest(RequestEngine& engine, const Destination& to, wire::AttributeId attribute, std::uint32_t modifier,
                     const Payload* payload)
    : MadRequest(engine, to.address.lid.value(), to.effort, method_for(payload)), packet_{to.address, {}} {
    const wire::MadHeader common{.mad_class = wire::MadClass::congestion_control,
                                 .class_version = wire::congestion_class_version,
                                 .method = method_for(payload),
                                 .attribute = attribute,
                                 .modifier = modifier};
    wire::encode(wire::CongestionHeader{common, to.key}, packet_.mad);
    if (payload != nullptr) std::ranges::copy(*payload, &packet_.mad[wire::congestion_payload_at]);
}

std::optional<Failure> CcRequest::take_reply(const wire::MadHeader& header, wire::Bytes mad) {
    constexpr Failure nonsense{Failure::Kind::nonsense};
    if (header.method != wire::Method::get_response) return nonsense;
    // The status comes first: whoever refuses the whole class need not fill in the rest.
    if (header.status != wire::Status::ok) return Failure{Failure::Kind::refusal, header.status};
    const auto asked = wire::decode<wire::MadHeader>(packet_.mad);
    if (mad.size() < wire::mad_size || header.attribute != asked.attribute || header.modifier != asked.modifier)
        return nonsense;
    std::ranges::copy(mad.subspan(wire::congestion_payload_at, reply_.size()), reply_.begin());
    return Failure{};
}

}  // namespace weft::congestion
