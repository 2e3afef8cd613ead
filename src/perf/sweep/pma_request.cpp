#include "perf/sweep/pma_request.hpp"

#include <bit>

namespace weft::perf {

std::optional<MadRequest::Packet> PmaRequest::packet(bool /*is_copy*/) {
    Packet result{to_.address, {}};
    wire::encode(
        wire::MadHeader{
            .mad_class = wire::MadClass::performance, .method = method_of(question_), .attribute = attribute()},
        result.mad);
    if (question_.attribute == nullptr) return result;
    std::uint8_t* payload = result.mad.data() + wire::performance_payload_at;
    payload[wire::port_select_at] = question_.port.value();
    for (std::uint32_t left = question_.clears; left != 0; left &= left - 1)
        wire::write_bits(payload, question_.attribute->fields[std::countr_zero(left)].select, 1, 1);
    return result;
}

std::optional<Failure> PmaRequest::take_reply(const wire::MadHeader& header, wire::Bytes mad) {
    constexpr Failure nonsense{Failure::Kind::nonsense};
    if (mad.size() < wire::mad_size || header.method != wire::Method::get_response) return nonsense;
    payload_ = mad.subspan(wire::performance_payload_at);
    // The status comes first: a redirection may name ClassPortInfo, or the attribute that was asked for.
    if (header.status != wire::Status::ok) return Failure{Failure::Kind::refusal, header.status};
    if (header.attribute != attribute()) return nonsense;
    // An HCA's driver may leave PortSelect at 0 in its reply.
    const PortNum named{payload_[wire::port_select_at]};
    const bool names_the_port = named == question_.port || (!to_.is_switch && named == PortNum{});
    return question_.attribute == nullptr || names_the_port ? Failure{} : nonsense;
}

}  // namespace weft::perf
